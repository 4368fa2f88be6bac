package cli

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// settings are the flags that feed the configuration.
type settings struct {
	file          string
	contextWindow uint
	flags         []*pflag.Flag // those that config.Load takes by name
}

func (s *settings) addConfigFlag(flags *pflag.FlagSet) {
	flags.StringVarP(&s.file, "config", "c", "", "read this YAML `file`")
}

// addFlags adds the flags that choose and describe the upstream.
func (s *settings) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	s.addConfigFlag(flags)
	flags.StringP("upstream", "u", "", "a base `URL`, or a preset: "+strings.Join(config.PresetNames(), ", "))
	flags.StringP("format", "f", "",

		"the upstream's `format`: chat, messages, responses or ollama (default: the server's own, or chat)")
	flags.StringP("model", "m", "", "send every request to the upstream model of this `name`")
	flags.String("dialect", "", "the `name` of the server behind the URL, such as vllm or ollama")
	flags.String("auth", "", "sign in with this `cloud`'s credentials: aws, google or azure")
	flags.String("region", "", "the `name` of the region, on Bedrock or Vertex")
	flags.String("project", "", "the `id` of the project, on Vertex")
	flags.UintVar(&s.contextWindow, "context-window", 0,
		"the model's context window in `tokens` (default: what the server says)")
	flags.Bool("strict", false, "refuse a request rather than drop a part of it")
	for _, name := range []string{
		"upstream", "format", "model", "dialect", "auth", "region", "project", "context-window", "strict",
	} {
		s.flags = append(s.flags, flags.Lookup(name))
	}
	complete(cmd, "upstream", config.PresetNames)
	complete(cmd, "format", func() []string { return append(formatNames(), translate.Ollama.String()) })
	complete(cmd, "dialect", profile.Dialects)
}

func (s *settings) addListenFlag(cmd *cobra.Command) {
	cmd.Flags().StringP("listen", "l", config.DefaultListen, "serve on this `address`: host:port or unix:PATH")
	s.flags = append(s.flags, cmd.Flags().Lookup("listen"))
}

func (s *settings) addRecordFlag(cmd *cobra.Command) {
	cmd.Flags().String("record", "", "save each request, with its prompt and its reply, in this `folder`")
	s.flags = append(s.flags, cmd.Flags().Lookup("record"))
	cobra.CheckErr(cmd.MarkFlagDirname("record"))
}

func (s *settings) sources() config.Sources {
	given := map[string]string{}
	for _, f := range s.flags {
		if f.Changed {
			given[f.Name] = f.Value.String()
		}
	}
	return config.Sources{File: s.file, Flags: given}
}

// load reads the configuration anew.
func (s *settings) load() (*config.Config, error) { return load(s.sources()) }

func load(sources config.Sources) (*config.Config, error) {
	cfg, err := config.Load(sources)
	if err != nil {
		return nil, usageError{err}
	}
	return cfg, nil
}

// complete offers a flag's values to the shell.
func complete(cmd *cobra.Command, flag string, values func() []string) {
	offer := func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return values(), cobra.ShellCompDirectiveNoFileComp
	}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, offer))
}

func formatNames() []string {
	var names []string
	for _, f := range translate.Formats {
		names = append(names, f.String())
	}
	return names
}
