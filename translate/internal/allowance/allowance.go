// Package allowance bounds what one request can make us build.
//
// Whatever grows with a request spends from its Allowance first: the outline,
// blocks and tools, arenas, and the text that is written. So a product of two
// inputs is stopped wherever it arises. An overrun unwinds the stack with a
// panic, as in encoding/json, which spares every reader and step a check of its own.
package allowance

import "fmt"

// The limits, as multiples of the request's size together with the stored state that it names.
const (
	memoryFactor, spareMemory = 32, 32 << 20
	textFactor, spareText     = 16, 1 << 20

	// leastFactor is what a request may use whatever the ceiling: enough for one that is mostly text.
	leastFactor = 4
)

const (
	unreserved  = 8 << 10 // so that a small request never touches the Budget
	reserveStep = 32 << 10
)

// A Budget is memory that many requests share.
type Budget interface {
	// Reserve sets bytes aside, or reports that there is no room.
	Reserve(bytes int) bool
	// Return gives back some of what was reserved.
	Return(bytes int)
}

// An Overrun is what Spend, Expect and Write panic with.
type Overrun struct {
	Limit string // the one that was passed, in words; "" if the Budget had no room
}

// An Allowance is one request's. A nil one allows anything.
type Allowance struct {
	budget   Budget // may be nil
	ceiling  int    // on the memory that grows with the size; zero is none
	size     int
	spent    int
	reserved int // from the budget, but for what is unreserved
}

// Start readies a for a request of the given size.
func (a *Allowance) Start(size, ceiling int, budget Budget) {
	*a = Allowance{budget: budget, ceiling: ceiling, size: size, reserved: unreserved}
}

// AddInput counts stored state towards the request's size.
func (a *Allowance) AddInput(bytes int) {
	if a != nil {
		a.size += bytes
	}
}

// Spend is for memory that is about to be used, and kept.
func (a *Allowance) Spend(bytes int) {
	if a != nil {
		a.Expect(bytes)
		a.spent += bytes
	}
}

// Expect is for memory that is needed only for a moment.
func (a *Allowance) Expect(bytes int) {
	if a != nil && bytes > a.reserved-a.spent {
		a.reserve(bytes)
	}
}

func (a *Allowance) reserve(bytes int) {
	limit := memoryFactor * a.size
	if a.ceiling > 0 {
		limit = min(limit, max(a.ceiling, leastFactor*a.size))
	}
	limit += spareMemory
	if bytes > limit-a.spent {
		panic(Overrun{fmt.Sprintf("it would take more than %d bytes of memory", limit)})
	}
	more := min(a.spent+bytes+reserveStep, limit) - a.reserved
	if a.budget != nil && !a.budget.Reserve(more) {
		panic(Overrun{})
	}
	a.reserved += more
}

// Write checks the size of a request that is made of this one.
func (a *Allowance) Write(bytes int) {
	if limit := textFactor*a.size + spareText; bytes > limit {
		panic(Overrun{fmt.Sprintf("it would grow to more than %d bytes", limit)})
	}
}

// A Mark is how an Allowance stood.
type Mark struct{ size, spent int }

// Mark returns a point to Rewind to.
func (a *Allowance) Mark() Mark { return Mark{a.size, a.spent} }

// Rewind says that what was spent since the mark is free again, but for some
// bytes. Those stay reserved until they are spent anew.
func (a *Allowance) Rewind(to Mark, kept int) {
	a.size, a.spent = to.size, to.spent
	if surplus := a.reserved - max(a.spent+kept, unreserved); surplus > 2*reserveStep {
		a.reserved -= surplus
		if a.budget != nil {
			a.budget.Return(surplus)
		}
	}
}
