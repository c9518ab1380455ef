// Package state tests imports, interrupted applies, and what older states and releases stored.
package state
