package fit

// Every word that triglot itself puts in front of a model. They are escaped,
// and part of cached prompts, so changing one costs users a cache miss.
const (
	wordsContinue     = "Continue."
	wordsBridge       = "Noted."
	wordsNoResult     = "No output was recorded for this call."
	wordsEmptyResult  = "(no output)"
	wordsAttached     = "(attached)"
	wordsOrphan       = "[Result of an earlier tool call]"
	wordsError        = "Error: "
	wordsMediaMoved   = "[The media of this result follows in the next message.]"
	wordsMediaExcess  = "[Earlier media was left out here, to keep the request within a limit.]"
	wordsMediaRefused = "[Media was left out here, because the server refused it.]"
	wordsMediaLost    = "[Media was left out here, because this model cannot read it.]"
	wordsSystemOpen   = `<system>\n`
	wordsSystemClose  = `\n</system>`

	wordsSystemPrompt   = "You are a helpful assistant."
	wordsDescribedAbove = "The system prompt describes this tool."
	wordsAboutTool      = "About the tool "

	wordsCallAny  = "Answer by calling one of the tools."
	wordsCallThis = "Answer by calling the tool "
	wordsPrefill  = `Begin your answer with exactly the following text, and go on from there:\n`
	wordsJSON     = "Answer with one valid JSON object and nothing else: no prose and no code fence."
	wordsSchema   = " It must match this JSON Schema: "

	wordsFreeform = `\n\nPut the tool's whole raw input in the string \"input\".`
	wordsGrammar  = " It must follow this "

	wordsSummarize = "This is a context checkpoint. Write a summary of the conversation so far, for a model that " +
		"will carry on the work with nothing else to go by. Give the user's requests and constraints, the " +
		"decisions made, what is done, what remains, and every name, path and value that is still needed. " +
		"Call no tool."
	wordsSummary = `The earlier part of this conversation was replaced by this summary:\n\n`
)
