package choices

import (
	"strings"
	"testing"
)

func TestChoicesAreOpenedInOrderUnderOneID(t *testing.T) {
	frame := func(id, index, rest string) string {
		return `data: {"id":"` + id + `","choices":[{"index":` + index + "," + rest + "}]}\n\n"
	}
	const empty = `"delta":{},"logprobs":null,"finish_reason":null`
	var m frameMerger
	got := m.append(nil, &part{index: 2}, []byte(frame("c", "0", `"delta":{"content":"c"}`)))
	got = m.append(got, &part{index: 1}, []byte(": ping\n\n"))
	got = m.append(got, &part{index: 0}, []byte(frame("a", "0", `"delta":{"content":"a"}`)+"data: [DONE]\n\n"))
	want := strings.Join([]string{
		frame("c", "0", empty), frame("c", "1", empty), frame("c", "2", `"delta":{"content":"c"}`),
		": ping\n\n", frame("c", "0", `"delta":{"content":"a"}`),
	}, "")
	if string(got) != want {
		t.Errorf("the stream is:\n%s", got)
	}
}
