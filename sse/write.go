package sse

import "bytes"

// AppendFrame appends one frame to dst. An empty event writes no event field.
// Each "\n" in data starts a new data line; neither argument may hold a CR.
func AppendFrame(dst []byte, event string, data []byte) []byte {
	if event != "" {
		dst = append(append(append(dst, "event: "...), event...), '\n')
	}
	for more := true; more; {
		var line []byte
		line, data, more = bytes.Cut(data, []byte{'\n'})
		dst = append(append(append(dst, "data: "...), line...), '\n')
	}
	return append(dst, '\n')
}

// AppendComment appends a one-line comment, which readers ignore. It keeps an
// idle connection open.
func AppendComment(dst []byte, text string) []byte {
	return append(append(append(dst, ": "...), text...), "\n\n"...)
}
