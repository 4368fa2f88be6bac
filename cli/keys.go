package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/store"
)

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
  triglot keys list --config config.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	k.settings.addConfigFlag(cmd.PersistentFlags())
	cmd.AddCommand(k.add(), k.list(), k.topUp(), k.rotate(), k.revoke())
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

// addBalanceFlag leaves *amount nil unless the flag is given.
func addBalanceFlag(cmd *cobra.Command, amount **store.Money, usage string) {
	cmd.Flags().Func("balance", usage, func(text string) error {
		money, err := store.ParseMoney(text)
		*amount = &money
		return err
	})
}

func (k *keysCommand) add() *cobra.Command {
	var spec store.KeySpec
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Issue a key and print it, once",
		Args:  oneName,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("models") {
				var err error
				spec.Models, err = k.publishedIDs(spec.Models)
				if err != nil {
					return usageError{err}
				}
			}
			return k.printing(func(ledger *store.Ledger, name string) (string, error) {
				spec.Name = name
				secret, err := ledger.AddKey(spec)
				if err == nil && spec.Balance == nil {
					cmd.PrintErrln("This key has no balance, so it can spend without limit.",
						"'triglot keys topup' gives it one.")
				}
				return secret, err
			})(cmd, args)
		},
	}
	addBalanceFlag(cmd, &spec.Balance,
		"the `amount` that it can spend, in the currency of the prices (default: no limit)")
	cmd.Flags().StringSliceVar(&spec.Models, "models", nil,
		"the `models` that it can use, separated by commas (default: all)")
	cmd.Flags().IntVar(&spec.Rate, "rate", 0, "the `number` of requests that it can send a minute (default: no limit)")
	return cmd
}

// publishedIDs resolves aliases, since a request is checked by the id of its model.
func (k *keysCommand) publishedIDs(names []string) (ids []string, err error) {
	if len(names) == 0 {
		return nil, errors.New("--models is empty; leave it out to allow every model")
	}
	cfg, err := k.settings.load()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		name = strings.TrimSpace(name)
		model := cfg.Model(name)
		if model == nil || name == "" {
			return nil, fmt.Errorf("--models: the config has no model %q", name)
		}
		if id := cmp.Or(model.ID, name); !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func (k *keysCommand) list() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the keys and their balances",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return k.withLedger(func(ledger *store.Ledger) error {
				accounts, err := ledger.Accounts()
				if err != nil {
					return err
				}
				return printAccounts(cmd.OutOrStdout(), accounts)
			})
		},
	}
}

func printAccounts(out io.Writer, accounts []store.Account) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSTATUS\tBALANCE\tRESERVED\tREQUESTS\tRATE\tMODELS\tCREATED")
	for _, a := range accounts {
		status, balance, rate := "active", "unlimited", "-"
		if a.Revoked {
			status = "revoked"
		}
		if a.Limited {
			balance = a.Balance.String()
		}
		if a.Rate > 0 {
			rate = fmt.Sprintf("%d/min", a.Rate)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%v\t%d\t%s\t%s\t%s\n", a.Name, status, balance, a.Reserved, a.Requests, rate,
			cmp.Or(strings.Join(a.Models, ","), "all"), a.Created.Format(time.DateOnly))
	}
	return table.Flush()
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
	var amount *store.Money
	cmd := &cobra.Command{
		Use:   "topup NAME --balance AMOUNT",
		Short: "Add to a key's balance and print the new one",
		Args:  oneName,
		RunE: k.printing(func(ledger *store.Ledger, name string) (string, error) {
			balance, err := ledger.TopUp(name, *amount)
			return balance.String(), err
		}),
	}
	addBalanceFlag(cmd, &amount, "the `amount` to add")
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
