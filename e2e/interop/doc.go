// Package interop tests triglot between programs that others wrote: llama.cpp and Ollama
// behind it, and the official Python and JavaScript SDKs in front. The models are
// those of package tinymodel, so the templates, parsers, limits and counts are real.
//
// The script "run" installs those programs and runs the tests, which are otherwise skipped.
// To add an SDK, give it a file in environments/, a script in sdks/ and a row in sdks_test.go.
package interop
