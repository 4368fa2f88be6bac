package translate

// ReasoningKey names one assistant turn by its first call and its history.
type ReasoningKey [16]byte

// ReasoningCache keeps signed reasoning for clients whose format has nowhere to
// hold it. Give each credential its own.
type ReasoningCache interface {
	// Recall returns one entry for each key, nil for a miss.
	Recall(keys []ReasoningKey) [][]byte
	// Remember takes ownership of state. It is called before the reply's last
	// bytes are returned.
	Remember(key ReasoningKey, state []byte)
}

// memos presents a cache in the internal packages' terms.
type memos struct{ cache ReasoningCache }

func (m *memos) Recall(keys [][16]byte) [][]byte {
	named := make([]ReasoningKey, len(keys))
	for i, key := range keys {
		named[i] = key
	}
	return m.cache.Recall(named)
}

func (m *memos) Remember(key [16]byte, memo []byte) { m.cache.Remember(key, memo) }
