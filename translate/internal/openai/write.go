package openai

import (
	"cmp"
	"net/http"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// AppendSettings appends the top-level fields that both formats spell alike.
func AppendSettings(dst jsonbuf.Buf, p *model.Prompt) jsonbuf.Buf {
	dst = p.AppendHead(dst).Member("prompt_cache_key", p.CacheKey)
	if p.Profile.OpenAIFields && !p.Profile.Omits("safety_identifier") {
		dst = dst.Member("safety_identifier", p.User)
	} else {
		dst = dst.Member("user", p.User)
	}
	if p.Choice.Serial {
		dst = dst.Key("parallel_tool_calls").Bool(false)
	}
	return dst.Member("tool_choice", choiceWords[p.Choice.Mode])
}

var choiceWords = [...]jsonbuf.Escaped{
	model.ChoiceAuto: "auto", model.ChoiceNone: "none", model.ChoiceRequired: "required", model.ChoiceNamed: "",
}

// AppendChatTools appends the tools, if there are any, as Chat Completions declares them.
func AppendChatTools(dst jsonbuf.Buf, tools []model.Tool) jsonbuf.Buf {
	if len(tools) == 0 {
		return dst
	}
	dst = dst.Key("tools").Add("[")
	for i := range tools {
		tool := &tools[i]
		dst = dst.Comma().Add(`{"type":"function","function":{"name":"`, tool.Name, `"`)
		dst = dst.Member("description", tool.Description)
		if tool.Strict == model.Strict {
			dst = dst.Key("strict").Bool(true)
		}
		dst = dst.Add(`,"parameters":`).Raw(tool.RawSchema).Add("}}")
	}
	return dst.Add("]")
}

// AppendSchema appends the members that describe an output schema.
func AppendSchema(dst jsonbuf.Buf, out *model.Output) jsonbuf.Buf {
	dst = dst.Member("name", out.Name).Member("description", out.Description)
	if out.Strict == model.Strict {
		dst = dst.Key("strict").Bool(true)
	}
	return dst.RawMember("schema", out.RawSchema)
}

// AppendURL appends media as a URL or a data URL, in quotes.
func AppendURL(dst jsonbuf.Buf, b *model.Block) jsonbuf.Buf {
	if b.Remote {
		return dst.Add(`"`, b.Text, `"`)
	}
	return dst.Add(`"data:`, b.MediaType(), ";base64,", b.Text, `"`)
}

// AppendFile appends the members of an inline file, which has to have a name.
func AppendFile(dst jsonbuf.Buf, b *model.Block) jsonbuf.Buf {
	return AppendURL(dst.Member("filename", cmp.Or(b.FileName(), "document.pdf")).Key("file_data"), b)
}

// AppendUsage appends token counts, given the format's words for the two sides.
// Codex discards a finished turn if one of them is missing.
func AppendUsage(dst jsonbuf.Buf, u model.Usage, inputName, outputName jsonbuf.Escaped) jsonbuf.Buf {
	dst = dst.Add(`{"`, inputName, `":`).Int(u.Input)
	dst = dst.Add(`,"`, inputName, `_details":{"cached_tokens":`).Int(u.CacheRead)
	dst = dst.Add(`,"cache_write_tokens":`).Int(u.CacheWrite)
	dst = dst.Add(`},"`, outputName, `":`).Int(u.Output)
	dst = dst.Add(`,"`, outputName, `_details":{"reasoning_tokens":`).Int(u.Reasoning)
	return dst.Add(`},"total_tokens":`).Int(u.Input + u.Output).Add("}")
}

// AppendCitation appends the members of a url_citation, moved on by offset.
func AppendCitation(dst jsonbuf.Buf, c model.Citation, offset int) jsonbuf.Buf {
	dst = dst.Add(`"url":"`, c.URL, `","title":"`, c.Title, `","start_index":`).Int(offset + c.Start)
	return dst.Key("end_index").Int(offset + c.End)
}

// AppendError appends an error body.
func AppendError(dst jsonbuf.Buf, e *model.Error) jsonbuf.Buf {
	if e.Verbatim != nil {
		return append(dst, e.Verbatim...)
	}
	return AppendErrorObject(dst.Add(`{"error":`), e, ErrorCode(e)).Add("}")
}

// AppendErrorObject appends what an error body has under "error".
func AppendErrorObject(dst jsonbuf.Buf, e *model.Error, code string) jsonbuf.Buf {
	dst = dst.Add(`{"message":"`).Escape(e.Message).Add(`","type":"`).Escape(errorType(e))
	dst = dst.Add(`","param":`).StringOrNull(jsonbuf.Encoded(e.Param))
	return dst.Key("code").StringOrNull(jsonbuf.Encoded(code)).Add("}")
}

// ErrorCode is the code that OpenAI's clients react to.
func ErrorCode(e *model.Error) string {
	switch {
	case e.Overflow():
		return model.OverflowCode
	case e.Quota():
		return cmp.Or(e.Code, "insufficient_quota")
	}
	return e.Code
}

func errorType(e *model.Error) string {
	switch e.Type {
	case "", "api_error", "overloaded_error", "timeout_error", "request_too_large": // Anthropic's words
	default:
		if !e.Overflow() {
			return e.Type
		}
	}
	switch {
	case e.Status >= 500:
		return "server_error"
	case e.Status == http.StatusUnauthorized:
		return "authentication_error"
	case e.Status == http.StatusForbidden:
		return "permission_error"
	case e.Status == http.StatusTooManyRequests:
		return "rate_limit_error"
	}
	return "invalid_request_error"
}
