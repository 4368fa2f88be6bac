package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/triglot-proxy/triglot/proxy"
)

func newCheckCommand() *cobra.Command {
	var s settings
	var offline bool
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate the configuration, and try each upstream",
		Long: `Validate the configuration, then try each upstream and say what is wrong: the
URL, the key, the format or the model. It prints what each server says of
itself and its model. Each named model is asked one question, for at most 16
tokens of output, and for one tool call, for at most 1,024.

The exit status is 0 if all is well, 1 if an upstream fails, and 2 if the
configuration is wrong.`,
		Example: `  triglot check --upstream ollama --model qwen3
  triglot check --config config.yaml
  triglot check --config config.yaml --offline`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := s.load()
			if err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "ok    the configuration is valid")
			if offline {
				return nil
			}
			for _, f := range proxy.Check(cmd.Context(), cfg) {
				verdict, subject := "ok  ", f.Upstream
				if !f.OK {
					verdict, err = "FAIL", exitStatus(exitFailure)
				}
				if f.Model != "" {
					subject += " (" + f.Model + ")"
				}
				fmt.Fprintln(cmd.OutOrStdout(), verdict+" ", printable(subject+" "+f.Text))
				for _, d := range f.Details {
					fmt.Fprintf(cmd.OutOrStdout(), "        %-10s %s\n", d.Name, printable(d.Value))
				}
			}
			return err
		},
	}
	s.addFlags(cmd)
	s.addListenFlag(cmd)
	cmd.Flags().BoolVar(&offline, "offline", false, "validate the configuration, and connect to nothing")
	return cmd
}
