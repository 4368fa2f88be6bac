package textcall

import "strings"

// The parts that the forms share.
var (
	toolName = reading(readName)
	endCall  = exactly(finishCall)

	// jsonArguments is an object, and the end of its call.
	jsonArguments = sequence(reading(readArguments), endCall)

	// jsonCalls is {"name": …, "arguments": …}, or several, in brackets or not.
	jsonCalls = either(
		sequence(marker("["), atLeastOnce(jsonCall, optional(marker(","))), closing("]")),
		atLeastOnce(jsonCall, optional(marker(",", ";"))),
	)
	jsonCall = sequence(marker("{"), repeated(jsonMember, optional(marker(","))), marker("}"), exactly(finishJSONCall))
	// Any other member makes the object something else, such as a tool's definition.
	jsonMember = either(
		sequence(key("name", "tool_name", "tool"), marker(`"`, `'`), toolName, marker(`"`, `'`)),
		sequence(key("arguments", "parameters", "args"), exactly(announceArguments), reading(readArguments)),
		sequence(key("id", "tool_call_id", "type"),
			optional(marker(`"`, `'`)), reading(skipID), optional(marker(`"`, `'`))),
	)

	// pythonCalls is name(key=value, …), or several.
	pythonCalls = atLeastOnce(
		toolName, marker("("),
		repeated(reading(readKeyword), marker("=", ":"), exactly(announceKeyword), reading(readPythonValue),
			optional(marker(","))),
		marker(")"), endCall, optional(marker(",")),
	)
	pythonList = sequence(marker("["), pythonCalls, closing("]"))

	endOfReply = reading(readEnd)
)

func key(names ...string) steps {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, `"`+name+`"`, `'`+name+`'`)
	}
	return sequence(marker(quoted...), marker(":"))
}

func verdictOf(ok bool) verdict {
	if ok {
		return matched
	}
	return failed
}

func isNameChar(c rune) bool { return c > ' ' && !strings.ContainsRune("\"'`<>[](){},", c) }

func readName(m *match) verdict {
	word, result := m.word(isNameChar)
	if result == failed || m.calls.name != "" {
		return failed
	}
	if result == undecided {
		// Half of a surrogate pair decodes as the replacement character.
		if m.tools.BeginsName(strings.TrimSuffix(m.plain.decode(word), "\uFFFD")) {
			return undecided
		}
		return failed
	}
	name, declared := m.tools.Declared(m.plain.decode(word))
	if declared {
		m.calls.name, m.pos = name, m.pos+len(word)
		m.meant = m.meant || !m.unmarked || m.calls.announced
	}
	return verdictOf(declared)
}

func skipID(m *match) verdict {
	word, result := m.word(isNameChar)
	if result == matched {
		m.pos += len(word)
	}
	return result
}

func announceArguments(m *match) verdict {
	again := m.calls.announced
	m.calls.announced, m.meant = true, m.meant || m.calls.name != ""
	return verdictOf(!again)
}

// readArguments takes an object, or a string that holds one. In a member, null and "" stand for none.
func readArguments(m *match) verdict {
	c := &m.calls
	if result := m.literal.read(&m.cursor, &c.json, jsonEscapes); result != matched {
		return result
	}
	switch value := c.json[c.start:].AsEscaped(); {
	case c.announced && (value == "null" || value == `""`):
		c.json = c.json[:c.start]
	case value[0] == '"':
		inside := value[1 : len(value)-1].Clone()
		c.json = c.json[:c.start]
		return verdictOf(m.literal.readAll(inside, &c.json))
	}
	return matched
}

func finishCall(m *match) verdict {
	_, ok := m.calls.finish()
	return verdictOf(ok)
}

func finishJSONCall(m *match) verdict {
	if m.unmarked && !m.calls.announced {
		return failed
	}
	return finishCall(m)
}

func readKeyword(m *match) verdict {
	_, result := takeKey(m, isWordChar)
	return result
}

func takeKey(m *match, class func(rune) bool) (key string, result verdict) {
	word, result := m.word(class)
	if result == matched {
		key, m.pos = m.plain.decode(word), m.pos+len(word)
		m.calls.addKey(key)
	}
	return key, result
}

func announceKeyword(m *match) verdict {
	m.meant = true
	return matched
}

func readPythonValue(m *match) verdict {
	return m.literal.read(&m.cursor, &m.calls.json, pythonEscapes)
}

func readEnd(m *match) verdict {
	m.meant = false // Prose after it makes it an example, not a broken call.
	return verdictOf(m.exhausted())
}

// enter is the step that switches to one of Harmony's channels.
func enter(c channel) steps {
	return exactly(func(m *match) verdict {
		m.channel = c
		return matched
	})
}
