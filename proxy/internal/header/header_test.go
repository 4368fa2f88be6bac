package header

import (
	"maps"
	"net/http"
	"testing"
	"time"
)

func TestLinesReadBackWhatWasAdded(t *testing.T) {
	lines := Lines(nil).Add("Date", "12:30").AddInt("Retry-After", 9)
	want := map[string]string{"Date": "12:30", "Retry-After": "9"}
	if got := maps.Collect(lines.All()); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if !lines.Has("retry-after") || lines.Has("Retry") {
		t.Error("Has does not go by whole names")
	}
}

func TestParseRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"2": 2 * time.Second, "0.5": time.Second / 2, "-1": 0, "NaN": 0, "1e30": 0, "soon": 0,
		"Sun, 06 Nov 1994 08:49:37 GMT": 0,
	} {
		if got := ParseRetryAfter(value); got != want {
			t.Errorf("%q is %v, want %v", value, got, want)
		}
	}
	if got := ParseRetryAfter(time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)); got < 50*time.Minute {
		t.Errorf("a date in an hour is %v away", got)
	}
}
