//go:build !poison

package poison

// Enabled reports whether this build poisons memory.
const Enabled = false
