package translate_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/translate"
)

// shots is a conversation with one screenshot in each of its past turns, and some in its latest. They count from 1.
func shots(past, latest int) string {
	image := func(n int) string {
		return fmt.Sprintf(`{"type":"image","source":{"type":"base64","media_type":"image/png","data":"%sSHOT%04d"}}`,
			pngStart, n)
	}
	turns := `{"role":"user","content":"Look."}`
	for n := 1; n <= past+1; n++ {
		images := image(n)
		for more := 1; n > past && more < latest; more++ {
			images += "," + image(n+more)
		}
		turns += fmt.Sprintf(`,{"role":"assistant","content":[{"type":"tool_use","id":"c%d","name":"f","input":{}}]},`+
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"c%[1]d","content":[%s]}]}`, n, images)
	}
	return `{"model":"m","max_tokens":9,"messages":[` + turns + `]}`
}

var shotNumber = regexp.MustCompile(`SHOT0*(\d+)`)

// shotsIn gives the first and the last screenshot that a body holds.
func shotsIn(body string) string {
	found := shotNumber.FindAllStringSubmatch(body, -1)
	if found == nil {
		return "none"
	}
	return found[0][1] + "-" + found[len(found)-1][1]
}

func moreShotsThan(most int) func(string) bool {
	return func(body string) bool { return strings.Count(body, "SHOT") > most }
}

func TestTheOldestMediaGoFirst(t *testing.T) {
	for name, test := range map[string]struct {
		server       server
		past, latest int
		kept         string
	}{
		"a stated limit":   {refusing(400, "At most 6 image(s) may be provided", moreShotsThan(6)), 8, 1, "4-9"},
		"a size is none":   {refusing(400, "Images are limited to a maximum of 2 MB", moreShotsThan(8)), 8, 1, "4-9"},
		"far too many":     {refusing(400, "Too many images", moreShotsThan(1)), 99, 1, "100-100"},
		"no words":         {refusing(400, mute, moreShotsThan(8)), 8, 1, "9-9"},
		"too large":        {refusing(413, "Nope", moreShotsThan(8)), 8, 1, "4-9"},
		"far too large":    {refusing(413, "Nope", moreShotsThan(3)), 20, 3, "21-23"},
		"a large turn":     {refusing(413, "Nope", moreShotsThan(2)), 1, 4, "5-5"},
		"a bad old image":  {refusing(400, "Could not process image", holds("SHOT0001")), 3, 1, "2-4"},
		"a bad new image":  {refusing(400, "Could not process image", holds("SHOT0021")), 20, 1, "none"},
		"a huge new image": {refusing(413, "Nope", holds("SHOT0021")), 20, 1, "none"},
	} {
		for _, upstream := range translate.Formats {
			d := dealer{t: t, target: toDialect(upstream, "", "m"), server: test.server}
			got := d.send(messages, shots(test.past, test.latest))
			if got.err != nil || shotsIn(got.last()) != test.kept || !strings.Contains(got.reported, "content.image") {
				t.Errorf("%s, to %s: %d tries kept %s, want %s; it reported %s and %v",
					name, upstream, len(got.sent), shotsIn(got.last()), test.kept, got.reported, got.err)
			}
		}
	}
}

func TestMediaComeBackAfterARefusalWithoutWords(t *testing.T) {
	d := dealer{t: t, target: toDialect(messages, "", "m"), server: refusing(400, mute, moreShotsThan(8))}
	if kept := shotsIn(d.settle(messages, shots(8, 1)).last()); kept != "4-9" {
		t.Errorf("%s are kept; the lesson is %s", kept, &d.lesson)
	}
}

func TestAConversationOverItsMediaLimitMostlyGrowsAtItsEnd(t *testing.T) {
	d := dealer{t: t, target: toDialect(messages, "", "m"), server: refusing(413, "Nope", moreShotsThan(20))}
	tries, rewrites, before := 0, 0, ""
	for past := range 60 {
		got := d.send(messages, shots(past, 1))
		if got.err != nil || !strings.HasSuffix(shotsIn(got.last()), fmt.Sprint("-", past+1)) {
			t.Fatalf("turn %d kept %s: %v", past+1, shotsIn(got.last()), got.err)
		}
		first, _, _ := strings.Cut(shotsIn(got.last()), "-")
		if past > 0 && first != before {
			rewrites++
		}
		tries, before = tries+len(got.sent), first
	}
	if tries != 61 || rewrites != 7 {
		t.Errorf("60 turns took %d tries, and %d changed their past", tries, rewrites)
	}
}

func TestAnImageThatWasTooLargeDoesNotCostTheNext(t *testing.T) {
	d := dealer{t: t, target: toDialect(messages, "", "m"), server: refusing(413, "Nope", holds("SHOT0002"))}
	for past, kept := range []string{"1-1", "none", "3-3"} {
		if got := d.send(messages, shots(past, 1)); got.err != nil || shotsIn(got.last()) != kept {
			t.Errorf("turn %d kept %s, want %s: %v", past+1, shotsIn(got.last()), kept, got.err)
		}
	}
}

func TestA413ThatMediaDoNotExplainReachesTheClient(t *testing.T) {
	d := dealer{t: t, target: toDialect(messages, "", "m"), server: refusing(413, "Nope", holds("max_tokens"))}
	for i, test := range []struct {
		body  string
		tries int
	}{{greeting(messages, ""), 1}, {shots(1, 1), 3}, {shots(1, 1), 1}} {
		if got := d.send(messages, test.body); got.err == nil || got.err.Status != 413 || len(got.sent) != test.tries {
			t.Errorf("request %d took %d tries and got %v", i+1, len(got.sent), got.err)
		}
	}
}

func TestOneBadImageCostsOnlyItself(t *testing.T) {
	const pointed = "messages.4.content.0.tool_result.content.0.image.source.base64: image exceeds 5 MB maximum"
	for _, words := range []string{pointed, "Could not process image", mute} {
		d := dealer{t: t, target: toDialect(messages, "", "m"), server: refusing(400, words, holds("SHOT0002"))}
		var got dealt
		for past := range 8 {
			got = d.send(messages, shots(past, 1))
		}
		kept := strings.Count(got.last(), "SHOT")
		if got.err != nil || len(got.sent) != 1 || kept != 7 {
			t.Errorf("%s: the last turn took %d tries and kept %d; the lesson is %s", words, len(got.sent), kept, &d.lesson)
		}
	}
}

func TestAServerThatRefusesEveryImageIsSoonSentNone(t *testing.T) {
	for _, words := range []string{"Could not process image", mute} {
		d := dealer{t: t, target: toDialect(messages, "", "m"), server: refusing(400, words, holds("SHOT"))}
		late := 0
		for past := range 12 {
			got := d.send(messages, shots(past+2, 1))
			if past >= 8 {
				late += len(got.sent)
			}
		}
		if late != 4 {
			t.Errorf("%s: the last four turns took %d tries; the lesson is %s", words, late, &d.lesson)
		}
	}
}

func TestAGuessedMediaLimitStaysWithItsConversation(t *testing.T) {
	large := func(body string) bool { return strings.Count(body, "BIG") > 1 }
	d := dealer{t: t, target: toDialect(messages, "", "m"), server: refusing(413, "Nope", large)}
	for _, mark := range []string{"BIGA", "BIGB"} {
		if got := d.settle(messages, strings.ReplaceAll(shots(1, 1), "SHOT", mark)); got.err != nil {
			t.Fatal(got.err)
		}
	}
	if got := d.send(messages, shots(9, 1)); shotsIn(got.last()) != "1-10" {
		t.Errorf("another conversation kept %s; the lesson is %s", shotsIn(got.last()), &d.lesson)
	}
}
