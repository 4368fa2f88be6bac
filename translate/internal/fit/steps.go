package fit

// A step is one thing that may have to be done to a request.
//
// Most are what the target's format asks of any rebuilt request. A client of
// that format is trusted to have done those itself. The others get round
// something that this server lacks, and have a condition, needed. That one
// condition says both when to act and when the client's bytes will not do.
type step struct {
	name   string
	about  subjects // a request that lacks it skips the step
	needed func(*draft) bool

	// rebuild changes the shared model. It is nil where a neighbouring step or the
	// writer reads the same part of the profile, so that any rebuilt request is right.
	rebuild func(*draft)
	// edit does the same to the client's bytes, where that is simple.
	edit func(*draft)

	// vital: without it the server would give a wrong answer rather than refuse.
	// So if the request cannot be rebuilt, it is not passed on either.
	vital bool
}

func (s *step) appliesTo(d *draft) bool {
	return s.about&^d.subjects == 0 && (s.needed == nil || s.needed(d))
}

// The steps by what can be done with them, so that a request looks at no others.
var (
	obstacles = stepsWhere(func(s *step) bool { return s.needed != nil && s.edit == nil })
	edits     = stepsWhere(func(s *step) bool { return s.edit != nil })
	rebuilds  = stepsWhere(func(s *step) bool { return s.rebuild != nil })
)

func stepsWhere(match func(*step) bool) (matching []step) {
	for i := range steps {
		if match(&steps[i]) {
			matching = append(matching, steps[i])
		}
	}
	return matching
}

// steps are in the order in which they run.
var steps = []step{
	// What cannot be carried at all. A thread is refused ahead of anything else,
	// since its client may then send a request that passes.
	{name: "thread", needed: threadIsLost, rebuild: refuseThread, vital: true},
	{name: "validity", rebuild: refuseInvalid},
	{name: "irregular shapes", needed: isIrregular},
	{name: "lone surrogates", edit: reportSurrogates},
	{name: "loss table", rebuild: applyTable},
	{name: "model", edit: editModel},
	{name: "beta flags", needed: omitsBetas, rebuild: reportBetas, edit: reportBetas},
	{name: "plain content", needed: needsPlainContent},
	{name: "compaction", needed: needsSummary, rebuild: planSummary, vital: true},
	{name: "unknown fields", rebuild: keepUnknownFields},

	// Tools come before the history, so that a declared tool has first claim on its name.
	{name: "declared tools", about: toolList, rebuild: selectTools},
	{name: "web search", about: toolList, needed: lacksSearch, rebuild: dropSearch},
	{name: "search alone", about: toolList, rebuild: refuseLostSearch},
	{name: "legacy functions", needed: ignoresFunctions},
	{name: "plain tool names", about: toolList, needed: refusesToolName},
	{name: "tool names", about: toolList, rebuild: nameTools},
	{name: "agent tools", needed: lacksAgentTools, rebuild: wrapFreeformTools},
	{name: "strict tools", about: toolList, needed: refusesStrict, rebuild: loosenTools},
	{name: "tool schemas", about: toolList, rebuild: fitToolSchemas, edit: editToolSchemas},

	// The history, block by block. Reasoning is trimmed while blank turns still
	// separate the assistant's, and failures are marked once media has become notes.
	{name: "history", rebuild: copyHistory, edit: hashForMemos},
	{name: "own reasoning", about: reasoning, needed: holdsOwnEnvelope, vital: true},
	{name: "refused reasoning", needed: refusesReasoning, vital: true},
	{name: "foreign reasoning", about: reasoning, rebuild: dropForeignReasoning, edit: cutForeignReasoning},
	{name: "tagged reasoning", about: reasoning, rebuild: restoreTags},
	{name: "idle reasoning", about: reasoning, rebuild: trimReasoning},
	{name: "missing reasoning", about: pastCalls, needed: callLacksReasoning},
	{name: "blank text", rebuild: dropBlankText, edit: cutBlankText},
	{name: "past calls", about: pastCalls, rebuild: fitCalls},
	{name: "results", about: pastCalls, rebuild: tidyResults},
	{name: "media labels", about: media, rebuild: labelMedia},
	{name: "media of the server", about: media, needed: lacksMedia, rebuild: dropLackedMedia},
	{name: "media of the format", about: media, rebuild: dropInexpressibleMedia},
	{name: "excess media", about: media, needed: holdsExcessMedia, rebuild: dropOldestMedia},
	{name: "refused media", about: media, needed: holdsRefusedMedia, rebuild: dropRefusedMedia},
	{name: "files as images", about: media, needed: filesGoAsImages, rebuild: relabelFiles},
	{name: "image detail", about: media, needed: refusesDetail, rebuild: dropDetail},
	{name: "failed results", about: pastCalls, rebuild: markFailures},
	{name: "summaries", rebuild: fitSummaries},

	// Settings. A thinking budget depends on the limit, the history and a forced
	// call; forcing a call and sampling depend on whether the model then reasons.
	{name: "output limit", rebuild: sendLimit, edit: editLimit},
	{name: "sparse replies", needed: repliesAreSparse},
	{name: "stream", rebuild: chooseStream, edit: editStream},
	{name: "reasoning controls", rebuild: fitThought},
	{name: "no reasoning controls", needed: lacksControls, edit: cutControls},
	{name: "reasoning level", needed: lacksLevel},
	{name: "kind of thinking", needed: lacksThinkingKind},
	{name: "budget", needed: budgetFillsLimit, rebuild: halveBudget, vital: true},
	{name: "tool choice", rebuild: fitChoice},
	{name: "forced call", needed: cannotForce, rebuild: askForCall},
	{name: "named call", needed: cannotName, rebuild: offerOnlyChosen},
	{name: "no tool choice", needed: omitsChoice, rebuild: withholdChoice, vital: true},
	{name: "no output format", needed: lacksOutputFormat},
	{name: "output format", rebuild: fitOutput},
	{name: "parameters", rebuild: copyParams, edit: editParams},
	{name: "stop sequences", rebuild: sendStops},
	{name: "no stop sequences", needed: omitsStops, rebuild: watchAllStops, vital: true},
	{name: "identifiers", rebuild: sendIdentifiers},

	// The order of turns. What follows pairing relies on it, and every instruction has
	// to be there before its role can change. Pairing, a late instruction and moved
	// media can each put a user's block straight after a result.
	{name: "call ids", about: pastCalls, needed: refusesCallID},
	{name: "pairing", about: pastCalls, rebuild: pairCalls},
	{name: "no tools", needed: lacksTools, rebuild: describeTools},
	{name: "one call a turn", about: pastCalls, needed: refusesParallelCalls, rebuild: splitCalls},
	{name: "named results", about: pastCalls, needed: needsResultNames, rebuild: nameResults},
	{name: "long descriptions", about: toolList, needed: hasLongDescription, rebuild: moveDescriptions},
	{name: "system prompt", needed: lacksSystemPrompt, rebuild: addSystemPrompt},
	{name: "no system role", needed: lacksSystemRole, rebuild: tagAllSystem},
	{name: "one system prompt", needed: opensTwice},
	{name: "late system", needed: hasMisplacedSystem, rebuild: tagMisplacedSystem},
	{name: "media in results", about: media, needed: needsTextResults, rebuild: moveResultMedia},
	{name: "captions", about: media, rebuild: captionMedia},
	{name: "user after tool", about: pastCalls, needed: userFollowsResult, rebuild: bridgeResults},
	{name: "user at both ends", needed: assistantAtEnd},
	{name: "first turn", rebuild: openWithUser},
	{name: "developer role", needed: lacksDeveloperRole, rebuild: renameDeveloper, edit: editDeveloper},
	{name: "last turn", rebuild: fitLastTurn},

	// Marks go on whichever blocks have ended up last.
	{name: "no cache marks", needed: refusesCacheMarks, rebuild: dropCacheMarks},
	{name: "turns", rebuild: groupTurns},
	{name: "automatic caching", needed: lacksAutomaticCaching},
	{name: "cache marks", rebuild: markCache},
}
