package translate_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/internal/wirecheck"
	"github.com/triglot-proxy/triglot/translate"
)

// The cases write ' for ".
const (
	asked      = `{'role':'user','content':'weather?'}`
	chatCalled = asked + `,{'role':'assistant','tool_calls':[{'id':'c1','function':{'name':'look','arguments':'{}'}}]}`
	blockCall  = asked + `,{'role':'assistant','content':[{'type':'tool_use','id':'c1','name':'look','input':{}}]}`
	itemCall   = asked + `,{'type':'function_call','call_id':'c1','name':'look','arguments':'{}'}`
	chatResult = `{'role':'tool','tool_call_id':'c1','content':'sleet'}`
	citySchema = `{'type':'object','properties':{'city':{'type':'string'}}}`
	pixel      = `iVBORw0KGgoAAAANSUhEUg==`
)

var irregularRequests = []struct {
	name           string
	client         translate.Format
	members        string
	holds, changed string // words that the upstream gets, and a name that is reported
}{
	{"another format's body", chat, `'instructions':'terse','input':[` + itemCall + `]`, "terse look", "input"},
	{"the reverse", responses, `'messages':[` + chatCalled + `,` + chatResult + `]`, "look sleet", "messages"},
	{"a system field", chat, `'system':[{'type':'text','text':'terse'}],'messages':[` + asked + `]`, "terse", "system"},
	{"blocks", chat, `'messages':[` + blockCall +
		`,{'role':'user','content':[{'type':'tool_result','tool_use_id':'c1','content':'sleet'}]}]`,
		"look sleet", "content.tool_use"},
	{"items", chat, `'messages':[` + itemCall + `,{'type':'function_call_output','call_id':'c1','output':'sleet'}]`,
		"look sleet", "messages.function_call"},
	{"chat's turns", messages, `'messages':[` + chatCalled + `,` + chatResult + `]`, "look sleet", "messages.tool"},
	{"chat's turns", responses, `'input':[` + chatCalled + `,` + chatResult + `]`, "look sleet", "input.tool"},
	{"chat's image, as bare base64", messages,
		`'messages':[{'role':'user','content':[{'type':'image_url','image_url':'` + pixel + `'}]}]`,
		pixel + " image/png", "content.image_url"},
	{"a data URL as data", messages,
		`'messages':[{'role':'user','content':[{'type':'image','source':{'data':'data:image/png;base64,` + pixel + `'}}]}]`,
		pixel + " image/png", "content.source"},
	{"MCP's image", messages,
		`'messages':[{'role':'user','content':[{'type':'image','mimeType':'image/png','data':'` + pixel + `'}]}]`,
		pixel + " image/png", "content.image"},
	{"a bare tool", chat, `'messages':[` + asked + `],'tool_choice':{'type':'tool','name':'look'},` +
		`'tools':[{'type':'custom','name':'look','input_schema':` + citySchema + `}]`,
		"city tool_choice", "tools.input_schema"},
	{"a nested tool", messages, `'messages':[` + asked +
		`],'tool_choice':{'type':'function','function':{'name':'look'}},` +
		`'tools':[{'type':'function','function':{'name':'look','parameters':` + citySchema + `}}]`,
		"city", "tools.function"},
	{"an agent's task", responses, `'input':[{'type':'agent_message','author':'/a','content':` +
		`[{'type':'input_text','text':'Task:'},{'type':'encrypted_content','encrypted_content':'dig'}]}]`,
		"Task: dig", "input.agent_message"},

	{"roles", chat, `'messages':[{'role':'SYSTEM','content':'terse'},{'role':'human','content':'one'},` +
		`{'role':'model','content':'two'},{'role':'User','content':'three'}]`, "terse one two three", "messages.role"},
	{"a developer", messages, `'messages':[{'role':'developer','content':'terse'},` + asked + `]`,
		"terse", "messages.role"},
	{"loose parts", chat, `'messages':[{'role':'user','content':['one',null,{'text':'two'}]},` +
		`{'role':'user','content':{'type':'text','text':'three'}}]`, "one two three", "content"},
	{"a nameless call", chat, `'messages':[` + asked + `,{'role':'assistant','tool_calls':[{'id':7}]},` +
		`{'role':'tool','tool_call_id':7,'content':'sleet'}]`, "unnamed_tool sleet", "call_name"},
	{"data", chat, `'messages':[` + chatCalled + `,{'role':'tool','tool_call_id':'c1','content':[{'id':41}]}]`,
		`[{\"id\":41}]`, "content"},
	{"data", responses, `'input':[` + itemCall + `,{'type':'function_call_output','call_id':'c1','output':{'c':-3}}]`,
		`{\"c\":-3}`, "content"},
	{"a result in a result", chat, `'messages':[` + chatCalled + `,{'role':'tool','tool_call_id':'c1','content':` +
		`[{'type':'tool_result','tool_use_id':'c1','content':'sleet'}]}]`, "sleet", "content.tool_result"},
	{"arguments in a string", messages, `'messages':[` + asked +
		`,{'role':'assistant','content':[{'type':'tool_use','id':'c1','name':'look','input':'{\'city\':\'Oslo\'}'}]},` +
		`{'role':'user','content':[{'type':'tool_result','tool_use_id':'c1','content':12.5}]}]`,
		"Oslo 12.5", "call_arguments"},
	{"half an emoji", chat, `'messages':[{'role':'user','content':'\ud83d\ude00\ude00\\ud83d\ud83d'}]`,
		`\ud83d\ude00\ufffd\\ud83d\ufffd"`, "lone_surrogate"},
}

func irregular(members string) string {
	return `{"model":"m",` + strings.ReplaceAll(members, "'", `"`) + "}"
}

func TestWhatHasOneReadingIsRead(t *testing.T) {
	for _, c := range irregularRequests {
		for _, upstream := range translate.Formats {
			t.Run(c.name+"/"+c.client.String()+"→"+upstream.String(), func(t *testing.T) {
				sent, x := translated(t, c.client, irregular(c.members), toDialect(upstream, "vllm", "m"))
				if err := wirecheck.Request(upstream.String(), []byte(sent)); err != nil {
					t.Errorf("%v in %s", err, sent)
				}
				for word := range strings.FieldsSeq(c.holds) {
					if !strings.Contains(sent, word) {
						t.Errorf("no %s in %s", word, sent)
					}
				}
				if !strings.Contains(", "+x.Changed()+",", " "+c.changed+",") {
					t.Errorf("reported %q, without %s", x.Changed(), c.changed)
				}
			})
		}
	}
}

func TestAnUnknownKindIsCarriedIfItHoldsText(t *testing.T) {
	for members, want := range map[string]string{
		`'input':[{'type':'memo','content':[{'type':'line','text':'buy salt'}]}]`:                     "buy salt",
		`'input':[{'role':'user','content':[{'type':'memo','text':'buy salt'}]}]`:                     "buy salt",
		`'input':[` + itemCall + `,{'type':'function_call_output','output':[{'type':'memo','n':1}]}]`: `\"n\":1`,
	} {
		sent, x := translated(t, responses, irregular(members), to(chat))
		if !strings.Contains(sent, want) || !strings.Contains(x.Changed(), ".memo") {
			t.Errorf("%s gave %s, and reported %q", members, sent, x.Changed())
		}
		if _, x := translated(t, responses, irregular(members), toDialect(responses, "openai", "m")); !x.Passthrough() {
			t.Errorf("%s was kept from a server that may know it", members)
		}
	}
	halfText := irregular(`'input':[{'type':'memo','content':[{'text':'see'},{'type':'clip','url':'u'}]}]`)
	if _, _, refusal := attempt(t, responses, halfText, to(chat)); refusal == nil || refusal.Param != "input.memo" {
		t.Errorf("an item that is only partly text got %v", refusal)
	}
}

func TestAServersOwnKindOfImageIsLeftToIt(t *testing.T) {
	body := irregular(`'messages':[{'role':'user','content':[{'type':'image','image':'file:///a.png'}]}]`)
	if sent, _ := translated(t, chat, body, toDialect(chat, "vllm", "m")); sent != body {
		t.Error(sent)
	}
}

func TestHalfAnEmojiInArgumentsIsMended(t *testing.T) {
	members := strings.Replace(`'messages':[`+chatCalled+`]`, `'{}'`, `'{\'a\':\'\\ud83d\'}'`, 1)
	if sent, _ := translated(t, chat, irregular(members), to(messages)); !strings.Contains(sent, `{"a":"\ufffd"}`) {
		t.Error(sent)
	}
}

func TestAnEncryptedTaskIsNotPassedOffAsText(t *testing.T) {
	body := irregular(`'input':[{'type':'agent_message',` +
		`'content':[{'type':'encrypted_content','encrypted_content':'gAAAAAxy'}]}]`)
	if sent, x := translated(t, responses, body, to(chat)); strings.Contains(sent, "gAAAAA") || x.Dropped() == "" {
		t.Errorf("sent %s, and dropped %q", sent, x.Dropped())
	}
	if sent, _ := translated(t, responses, body, toDialect(responses, "openai", "m")); sent != body {
		t.Errorf("OpenAI got %s", sent)
	}
}

func TestReasoningCanBeSwitchedWithABoolean(t *testing.T) {
	for _, c := range []struct {
		client         translate.Format
		field, history string
	}{
		{chat, "reasoning", "messages"}, {chat, "thinking", "messages"},
		{messages, "thinking", "messages"}, {responses, "reasoning", "input"},
	} {
		for value, thinks := range map[string]bool{"true": true, "false": false} {
			body := irregular(`'` + c.field + `':` + value + `,'` + c.history + `':[` + asked + `]`)
			sent, _ := translated(t, c.client, body, toDialect(messages, "anthropic", "claude-sonnet-4-5"))
			if strings.Contains(sent, `"type":"enabled"`) != thinks || strings.Contains(sent, `"thinking":`+value) {
				t.Errorf("%s gave %s", body, sent)
			}
		}
	}
	body := irregular(`'reasoning':true,'messages':[` + asked + `]`)
	if sent, _ := translated(t, chat, body, to(chat)); sent != body {
		t.Errorf("a server that may take the switch got %s", sent)
	}
}

func TestAContextCompactionIsAskedForAndReadBack(t *testing.T) {
	const bare = `{'type':'context_compaction'}`
	_, x := translated(t, responses, irregular(`'input':[`+asked+`,`+bare+`]`), to(chat))
	reply := x.FeedWhole(nil, []byte(`{"choices":[{"message":{"content":"salt was bought"},"finish_reason":"stop"}]}`))
	item := gjson.GetBytes(reply, "output.0")
	if item.Get("type").Str != "context_compaction" {
		t.Fatalf("the reply is %s", reply)
	}
	for _, history := range []string{item.Raw, asked + `,` + bare + `,` + item.Raw, item.Raw + `,` + bare} {
		sent, _ := translated(t, responses, irregular(`'input':[`+history+`,{'role':'user','content':'go'}]`), to(chat))
		if !strings.Contains(sent, "salt was bought") || !strings.Contains(sent, `go"}]`) {
			t.Errorf("%s gave %s", history, sent)
		}
	}
}
