package lessons

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/store"
)

func TestALessonBelongsToOneCredentialTargetAndModel(t *testing.T) {
	book := NewBook()
	key := Key{store.ScopeOf([]byte("a")), new(config.Target), "m"}
	if book.Find(key) != nil {
		t.Error("an empty book has a lesson")
	}
	lesson := book.Open(key)
	if book.Find(key) != lesson || book.Open(key) != lesson {
		t.Error("the lesson was not kept")
	}
	for _, other := range []Key{
		{store.ScopeOf([]byte("b")), key.Target, "m"},
		{key.Credential, new(config.Target), "m"},
		{key.Credential, key.Target, "n"},
	} {
		if book.Find(other) != nil {
			t.Errorf("%v shares it", other)
		}
	}
}

func TestABookForgetsWhatIsLeastUsed(t *testing.T) {
	book, used, unused := NewBook(), Key{Model: "used"}, Key{Model: "unused"}
	book.Open(used)
	book.Open(unused)
	for i := range capacity {
		book.Open(Key{Model: strconv.Itoa(i)})
		book.Find(used)
	}
	if book.Find(used) == nil || book.Find(unused) != nil {
		t.Error("the wrong lesson went, or none")
	}
}

func TestAGateLetsAFewThroughUntilOneIsAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var gate Gate
		for _, reopen := range []func(){func() {}, gate.Reopen, func() { time.Sleep(gateTime) }} {
			reopen()
			entered := 0
			for range 10 {
				if gate.Enter() {
					entered++
				}
			}
			if entered != gateWidth {
				t.Errorf("%d entered", entered)
			}
		}
	})
}
