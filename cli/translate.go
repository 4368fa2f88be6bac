package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// maxPayload bounds a request or a whole reply, as the proxy does by default.
const maxPayload = 64 << 20

// A conversion is one run of `triglot translate`.
type conversion struct {
	from, to       translate.Format
	model, dialect string
	strict         bool
	recorded       replay
	given          func(flag string) bool

	out, notes io.Writer
}

func newTranslateCommand() *cobra.Command {
	var c conversion
	cmd := &cobra.Command{
		Use:   "translate [--from FORMAT --to FORMAT] [FILE]",
		Short: "Convert a request, a reply, a stream or a recording",
		Long: `Convert a request, a whole reply or an event stream with the proxy's own code.
It reads FILE or standard input, and tells the three apart by itself.

A file saved by --record needs no formats. Its request is translated again as it
was for the upstream, or with --reply, the upstream's reply as it was for the client.

The result goes to standard output, and whatever was dropped or changed to
standard error. The formats are chat, messages and responses.`,
		Example: `  triglot translate --from chat --to messages request.json
  triglot translate --from messages --to chat --dialect ollama --model qwen3 < request.json
  triglot translate --from responses --to chat stream.sse
  triglot translate --reply traffic/20270102T163524.000000Z-3f9a01c2b7de-K2QX.json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c.out, c.notes, c.given = cmd.OutOrStdout(), cmd.ErrOrStderr(), cmd.Flags().Changed
			if len(args) == 0 || args[0] == "-" {
				if len(args) == 0 && isTerminal(cmd.InOrStdin()) {
					return usageError{errors.New("name a file to convert, or pipe one in")}
				}
				return c.convert(cmd.InOrStdin())
			}
			f, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer f.Close()
			return c.convert(f)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	for _, f := range []struct {
		name, usage string
		format      *translate.Format
	}{{"from", "the `format` of the input", &c.from}, {"to", "the `format` to write", &c.to}} {
		flags.Func(f.name, f.usage, func(name string) error { return setFormat(f.format, name) })
		complete(cmd, f.name, formatNames)
	}
	flags.StringVarP(&c.model, "model", "m", "", "write a request for the model of this `name`")
	flags.Func("dialect", "write a request for the server of this `name`, such as openai or vllm", c.setDialect)
	flags.BoolVar(&c.strict, "strict", false, "refuse a request rather than drop a part of it")
	flags.BoolVar(&c.recorded.reply, "reply", false, "of a recording, translate the upstream's reply")
	flags.UintVar(&c.recorded.attempt, "attempt", 0,
		"of a recording, take the attempt of this `number` (default: the last)")
	complete(cmd, "dialect", profile.Dialects)
	return cmd
}

// setFormat takes only a format with both halves, since the input may be a request or a reply.
func setFormat(f *translate.Format, name string) error {
	err := f.UnmarshalText([]byte(name))
	if err == nil && !f.HasUpstream() {
		return fmt.Errorf("%s cannot be converted here: use chat, messages or responses", f)
	}
	return err
}

func (c *conversion) setDialect(name string) error {
	c.dialect = strings.ToLower(name)
	if !slices.Contains(profile.Dialects(), c.dialect) {
		return fmt.Errorf("use one of %s", strings.Join(profile.Dialects(), ", "))
	}
	return nil
}

func (c *conversion) convert(source io.Reader) error {
	// PowerShell redirects into UTF-16, behind a byte-order mark.
	in := bufio.NewReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)))
	blank := skipBlank(in) // kept, so that an error's position is the file's
	if isRecording(in) {
		return c.replay(in)
	}
	if err := c.checkFlags(); err != nil {
		return err
	}
	if start, _ := in.Peek(len("event:")); translate.EventStream.IsStream(start, "") {
		return c.stream(in)
	}
	body, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(blank), in), maxPayload+1))
	switch {
	case err != nil:
		return err
	case len(body) > maxPayload:
		return fmt.Errorf("the input is larger than %s", humanize.IBytes(maxPayload))
	case len(body) == len(blank):
		return errors.New("the input is empty")
	case !c.from.HasClient(), isReply(body) && json.Valid(body): // the request's reader says where JSON is broken
		return c.reply(body)
	}
	return c.request(body)
}

// checkFlags is for input that is no recording.
func (c *conversion) checkFlags() error {
	if !c.given("from") || !c.given("to") {
		return usageError{errors.New("--from and --to are required, unless the input was saved by --record")}
	}
	if c.given("reply") || c.given("attempt") {
		return usageError{errors.New("--reply and --attempt are only for a file that was saved by --record")}
	}
	return nil
}

func (c *conversion) reply(body []byte) error {
	if !c.to.HasClient() {
		return errNoReplies(c.to)
	}
	x := translate.NewExchange(c.to, c.from, false)
	defer x.Release()
	if gjson.GetBytes(body, "detail").Exists() { // FastAPI's error, which the proxy knows by its status
		return c.finish(x, x.Fail(nil, x.ReadError(http.StatusBadGateway, body)))
	}
	return c.finish(x, x.FeedWhole(nil, body))
}

func errNoReplies(f translate.Format) error {
	return usageError{fmt.Errorf("only a request can be written in the %s format", f)}
}

// skipBlank reads the white space that the input starts with. A read error
// is left for the next read to meet.
func skipBlank(in *bufio.Reader) (blank []byte) {
	for len(blank) <= maxPayload {
		b, err := in.ReadByte()
		if err != nil {
			break
		}
		if strings.IndexByte(" \t\r\n", b) < 0 {
			_ = in.UnreadByte() // it has just been read
			break
		}
		blank = append(blank, b)
	}
	return blank
}

// isReply looks for a field that no format's request has.
func isReply(body []byte) bool {
	for key, value := range gjson.ParseBytes(body).ForEach {
		switch key.Str {
		case "messages", "input":
			return false
		case "object", "choices", "output", "role", "content", "error", "detail":
			if value.Type != gjson.Null {
				return true
			}
		}
	}
	return false
}

func (c *conversion) request(body []byte) error {
	r, err := translate.ParseRequest(c.from, body, translate.ParseOptions{})
	if err != nil {
		return fmt.Errorf("cannot read this as %s: %w", c.from, err)
	}
	defer r.Release()
	p := profile.For(c.dialect, cmp.Or(c.model, r.Model()))
	result, x, err := r.Translate(nil, &translate.Target{Format: c.to, Profile: &p, Model: c.model, Strict: c.strict})
	if err != nil {
		return err
	}
	defer x.Release()
	return c.finish(x, result)
}

// stream writes each frame as soon as it is read, so it can sit in a pipe.
func (c *conversion) stream(in io.Reader) error {
	if !c.to.HasClient() {
		return errNoReplies(c.to)
	}
	x := translate.NewExchange(c.to, c.from, true)
	defer x.Release()
	var frames []byte
	for chunk, ended := make([]byte, 32<<10), false; !ended && !x.Done(); {
		n, err := in.Read(chunk)
		frames = x.Feed(frames[:0], chunk[:n])
		ended = errors.Is(err, io.EOF)
		if ended {
			frames = x.End(frames)
		} else if err != nil {
			return err
		}
		if _, err := c.out.Write(frames); err != nil {
			return err
		}
	}
	return c.finish(x, nil)
}

// finish writes a JSON result, if there is one, and then the losses.
func (c *conversion) finish(x *translate.Exchange, result []byte) error {
	if e := x.Failure(); e != nil && !x.Opened() {
		result = e.AppendBody(nil, c.to)
	}
	if len(result) > 0 {
		if isTerminal(c.out) {
			result = []byte(gjson.GetBytes(result, "@pretty").Raw)
		}
		if _, err := c.out.Write(append(bytes.TrimSpace(result), '\n')); err != nil {
			return err
		}
	}
	if dropped := x.Dropped(); dropped != "" {
		fmt.Fprintln(c.notes, "dropped:", dropped)
	}
	if changed := x.Changed(); changed != "" {
		fmt.Fprintln(c.notes, "changed:", changed)
	}
	return x.Err()
}
