package translate

// Turn is one stored response and the input that led to it. It holds only its
// own input: the history before it is the turn named by PreviousID.
type Turn struct {
	ID         string
	PreviousID string
	ItemIDs    []string // of the output items, which an item_reference may name
	Input      []byte   // a JSON array of items
	Response   []byte   // the response object, as the client saw it
}

// ReasoningKey names one assistant turn by its first call and its history.
type ReasoningKey [16]byte

// ReasoningCache keeps signed reasoning for clients whose format has nowhere to
// hold it. Give each credential its own.
type ReasoningCache interface {
	// Recall returns one entry for each key, nil for a miss.
	Recall(keys []ReasoningKey) [][]byte
	// Remember takes ownership of state.
	Remember(key ReasoningKey, state []byte)
}
