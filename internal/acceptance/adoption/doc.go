// Package adoption tests taking over clusters that something else built.
package adoption
