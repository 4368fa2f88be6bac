package store

import "context"

// Backfill charges a key for rows at their own times, oldest first, all or none. It gives a demo its past.
func (l *Ledger) Backfill(key *Key, rows []Row) error {
	// Charges are numbered by replica, and the running one's numbers are not ours to use.
	const noReplica = -1
	return l.engine.write(context.Background(), func(s *session) {
		for _, row := range rows {
			books := books{}
			books.include(key.ID)
			books.read(s, noReplica)
			var added tuples
			books[key.ID].charge(&pendingCharge{Charge: row.Charge, keyID: key.ID}, &added)
			books.write(s, noReplica, row.Time.UnixMicro(), &added)
		}
	})
}
