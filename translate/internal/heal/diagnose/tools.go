package diagnose

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/heal/concession"
)

var (
	noTools = pattern(`(n't|not|that) support (tools|tool.(use|call)|function.call)`,
		`(tools?|tool.(use|calling)|function.calling)\W* (is|are) not (\w+ )?(supported|enabled)`,
		`enable-auto-tool-choice`, `requires --jinja`)
	schemaWord = pattern(`schema`, `grammar`, `regex`, `\bpattern\b`, `function_declarations`,
		`\b(function|\d\]?)\.parameters`, `additionalproperties`)
	jsonWithTools = pattern(`(function.calling|tools?)\b.*(with|and).*(mime type|response.format|json mode)`,
		`(json mode|response.format).*(combined|with|and).*\b(tools?|function)`)
	outputWord = pattern(`response.format`, `json_schema`, `json_object`, `structured.output`, `json mode`,
		`(text|output_config)\.format`, `output_format`)
	badSchema  = pattern(`invalid schema`, `format\.schema`, `additionalproperties`)
	tooLong    = pattern(`too long`, `max(imum)?.length`, `at most`)
	oneCall    = pattern(`single tool.call`, `one tool.call`, `multiple tool.calls`)
	resultName = pattern(`function_response\.name`, `tool message.*\bname\b`, `\.tool\.name`)
	badName    = pattern(`(function|tool)\W?name`, `(function|custom|\d\]?)\.name`)
)

func readChoice(r *reading) {
	if !r.names("tool_choice", "tool choice", "toolchoice") || r.match(noTools) {
		return
	}
	switch {
	case r.names("thinking", "reasoning"):
		r.suggest(Always, concession.NoForcingWhileReasoning)
	case hasWord(r.whole[len(r.text):], "required"): // among the values that are taken
		r.suggest(Always, concession.NoNamedCall)
	}
	r.suggest(r.scope(), concession.NoForcing, concession.Omit("tool_choice"))
}

func readOutput(r *reading) {
	switch {
	case r.match(jsonWithTools):
		r.suggest(Always, concession.NoJSONWithTools)
	case !r.match(outputWord):
	case r.match(badSchema):
		r.suggest(Always, concession.ClosedSchemas)
		r.suggest(Guess, concession.NormalSchemas, concession.MinimalSchemas, concession.NoOutputSchema)
	default:
		r.suggest(r.scope(), concession.NoOutputSchema, concession.NoJSONMode)
	}
}

func readTools(r *reading) {
	switch {
	case r.match(jsonWithTools), r.match(outputWord):
	case r.names("strict") && r.refuses():
		r.suggest(Always, concession.LooseTools)
	case r.names("description") && r.match(tooLong):
		r.suggest(Always, concession.ShortDescriptions)
	case r.match(oneCall):
		r.suggest(Always, concession.OneCallPerTurn)
	case r.match(resultName):
		r.suggest(Guess, concession.NamedResults)
	case r.match(schemaWord):
		readSchema(r)
	case strings.Contains(r.text, "web_search") || r.names("external_web_access"):
		r.suggest(Always, concession.NoWebSearch)
	case r.names("additional_tools", "namespace", "custom_tool_call", "tool_search", "'custom'", "`custom`"):
		r.suggest(Always, concession.FunctionsOnly)
	case r.match(badName):
		r.suggest(Always, concession.PlainNames)
	case r.match(noTools) && !r.match(controlWord):
		r.suggest(Always, concession.PromptedTools)
	}
}

func readSchema(r *reading) {
	if r.names("additionalproperties") && !r.Rules.StrictSubset {
		r.suggest(Always, concession.ClosedSchemas)
	}
	r.suggest(Always, concession.NormalSchemas)
	r.suggest(Guess, concession.MinimalSchemas, concession.LooseTools)
}
