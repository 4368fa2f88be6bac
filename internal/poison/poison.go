// Package poison makes a use after release show. In a build with the tag
// "poison", memory is overwritten as it goes back to a pool, so that text that
// still points into it fails a test at once, and not once in a million requests.
package poison

// Fill overwrites b in a poisoning build. In any other it compiles to nothing.
func Fill(b []byte) {
	if !Enabled {
		return
	}
	for i := range b {
		b[i] = 0xdb // valid in neither JSON nor UTF-8, however many there are
	}
}
