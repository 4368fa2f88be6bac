package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/store"
)

const maxUsageDays = 36_600

// keysCommand holds what the subcommands of `triglot keys` share.
type keysCommand struct{ settings settings }

func newKeysCommand() *cobra.Command {
	var k keysCommand
	cmd := &cobra.Command{
		Use:   "keys",
		Short: "Issue and manage client keys with balances",
		Long: `Manage the keys in the configured store. A running proxy sees a change within
a second. A proxy that has a store requires a key.`,
		Example: `  triglot keys add ann --balance 10 --config config.yaml
  triglot keys add ci --balance 5 --models fast --rate 60 --config config.yaml
  triglot keys topup ann --balance 2.50 --config config.yaml
  triglot keys set ann --monthly 20 --expires 90d --config config.yaml
  triglot keys list --config config.yaml
  triglot keys usage --days 7 --json --config config.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	k.settings.addConfigFlag(cmd.PersistentFlags())
	cmd.AddCommand(k.add(), k.set(), k.list(), k.usage(), k.topUp(), k.rotate(), k.revoke())
	return cmd
}

// withLedger opens the store for the length of the work.
func (k *keysCommand) withLedger(work func(*store.Ledger) error) error {
	location, err := config.LoadStore(k.settings.sources())
	if err != nil {
		return usageError{err}
	}
	if location == "" || location == store.InMemory {
		return usageError{errors.New(
			"keys are kept in a store: add `store: triglot.db` to the config file, and give it with --config")}
	}
	db, err := store.Open(location, store.Options{})
	if err != nil {
		return err
	}
	err = work(db.Ledger())
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%w; 'triglot keys list' shows the names", err)
	}
	return errors.Join(err, db.Close())
}

func oneName(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("give the key's name, and an amount only with --balance")
	}
	return nil
}

func (k *keysCommand) add() *cobra.Command {
	var limits keyLimits
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Issue a key and print it, once",
		Long:  "Issue a key and print it, once. It has only the limits that are given.",
		Args:  oneName,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := limits.resolveModels(&k.settings); err != nil {
				return usageError{err}
			}
			spec := store.KeySpec{Name: args[0]}
			limits.apply(&spec)
			if !spec.Expires.IsZero() && spec.Expires.Before(time.Now()) {
				return usageError{errors.New("--expires is in the past, so the key would never work")}
			}
			return k.printing(func(ledger *store.Ledger, _ string) (string, error) {
				secret, err := ledger.AddKey(spec)
				if err == nil && spec.Balance == nil && spec.Monthly == nil {
					cmd.PrintErrln("This key has no balance, so it can spend without limit.",
						"'triglot keys set' with --balance or --monthly gives it one.")
				}
				return secret, err
			})(cmd, args)
		},
	}
	limits.addFlags(cmd.Flags())
	return cmd
}

func (k *keysCommand) set() *cobra.Command {
	var limits keyLimits
	cmd := &cobra.Command{
		Use:   "set NAME",
		Short: "Change a key's limits",
		Long:  "Change the limits that are given, keep the others, and print the key's line of the list.",
		Example: `  triglot keys set ann --monthly 20 --expires 2030-06-30
  triglot keys set ci --models all --rate none --expires 90d`,
		Args: oneName,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := limits.resolveModels(&k.settings); err != nil {
				return usageError{err}
			}
			if len(limits.edits) == 0 {
				return usageError{errors.New(
					"say what to change: --models, --rate, --expires, --monthly or --balance")}
			}
			return k.withLedger(func(ledger *store.Ledger) error {
				account, err := ledger.SetKey(args[0], limits.apply)
				if err != nil {
					return err
				}
				return printAccounts(cmd.OutOrStdout(), []store.Account{account})
			})
		},
	}
	limits.addFlags(cmd.Flags())
	return cmd
}

func (k *keysCommand) list() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the keys, with their limits and what they have spent",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return k.withLedger(func(ledger *store.Ledger) error {
				accounts, err := ledger.Accounts()
				if err != nil {
					return err
				}
				if asJSON {
					return printJSON(cmd.OutOrStdout(), accounts, newKeyRecord)
				}
				return printAccounts(cmd.OutOrStdout(), accounts)
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print an array of JSON objects")
	return cmd
}

func (k *keysCommand) usage() *cobra.Command {
	var asJSON bool
	var days int
	cmd := &cobra.Command{
		Use:   "usage [NAME]",
		Short: "Show what every key, or one, has spent by day and model",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if days < 1 || days > maxUsageDays {
				return usageError{fmt.Errorf("--days is 1 to %d", maxUsageDays)}
			}
			return k.withLedger(func(ledger *store.Ledger) error {
				usage, err := ledger.SpendingByModel(strings.Join(args, ""), days)
				if err != nil {
					return err
				}
				if asJSON {
					return printJSON(cmd.OutOrStdout(), usage, newUsageRecord)
				}
				return printUsage(cmd.OutOrStdout(), usage)
			})
		},
	}
	cmd.Flags().IntVar(&days, "days", 30, "the `number` of UTC days, ending with today")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print an array of JSON objects")
	return cmd
}

// A keyChange changes the named key, and returns a line to print.
type keyChange func(ledger *store.Ledger, name string) (string, error)

// printing makes the body of a subcommand out of a change.
func (k *keysCommand) printing(change keyChange) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return k.withLedger(func(ledger *store.Ledger) error {
			line, err := change(ledger, args[0])
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), line)
			}
			return err
		})
	}
}

func (k *keysCommand) topUp() *cobra.Command {
	var amount store.Money
	cmd := &cobra.Command{
		Use:   "topup NAME --balance AMOUNT",
		Short: "Add to a key's balance and print the new one",
		Args:  oneName,
		RunE: k.printing(func(ledger *store.Ledger, name string) (string, error) {
			balance, err := ledger.TopUp(name, amount)
			return balance.String(), err
		}),
	}
	cmd.Flags().Func("balance", "the `amount` to add; a negative one corrects a top-up", func(text string) (err error) {
		digits, negative := strings.CutPrefix(text, "-")
		amount, err = store.ParseMoney(digits)
		if negative {
			amount = -amount
		}
		return err
	})
	cobra.CheckErr(cmd.MarkFlagRequired("balance"))
	return cmd
}

func (k *keysCommand) rotate() *cobra.Command {
	return &cobra.Command{
		Use:   "rotate NAME",
		Short: "Replace a key and print the new one, keeping its balance and history",
		Args:  oneName,
		RunE:  k.printing((*store.Ledger).Rotate),
	}
}

func (k *keysCommand) revoke() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke NAME",
		Short: "End a key for good",
		Args:  oneName,
		RunE: k.printing(func(ledger *store.Ledger, name string) (string, error) {
			return "revoked " + name, ledger.Revoke(name)
		}),
	}
}
