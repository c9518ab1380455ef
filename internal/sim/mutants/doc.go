// Package mutants tests the tests of package safety. It breaks each condition, boundary and refusal of that package in
// turn, and fails unless one of the package's own tests notices. It finds the mutants in the source, and has no list.
//
//	go test -v ./internal/sim/mutants                        all of them
//	go test -v ./internal/sim/mutants -run Mutants/gate.go   those of one file
//
// A survivor needs a case in the tests of its file. If no state that can occur tells it from the original, simplify
// the rule. Where the rule is clearer as it is, say why at the end of the survivor's line, or on the line above:
//
//	// Equivalent mutant `len(logs) == 0`: the loop below does nothing without logs.
//
// That excuses the survivors within the quoted expression. An excuse that has none fails the test.
package mutants
