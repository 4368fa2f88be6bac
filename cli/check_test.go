package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestCheck(t *testing.T) {
	good := scriptedUpstream(t)
	locked := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, `{"error":{"message":"no \u009b2J"}}`)
	}))
	defer locked.Close()
	t.Setenv("TRIGLOT_UPSTREAM_KEY", "sk-made-up-for-a-test")
	for _, tc := range []struct {
		args   []string
		status int
		want   []string
	}{
		{[]string{"-u", good, "-m", "qwen3"}, 0, []string{"(qwen3) answered in the chat format"}},
		{[]string{"-u", good, "-m", "qwen3", "-f", "messages"}, exitFailure, []string{"FAIL", "set the format to chat"}},
		{[]string{"-u", locked.URL}, exitFailure, []string{"refused the key", `no \u009b2J`}},
		{[]string{"-u", locked.URL, "--offline"}, 0, []string{"the configuration is valid"}},
	} {
		got := invoke("", append([]string{"check"}, tc.args...)...)
		if got.status != tc.status {
			t.Errorf("%q: %+v", tc.args, got)
		}
		contains(t, got.stdout, tc.want...)
	}
}
