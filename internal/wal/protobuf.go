package wal

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// message is the shape of every protocol buffer in the log: up to three numbers, and at most one field of bytes.
type message struct {
	numbers [4]uint64
	bytes   []byte
}

func decode(encoded []byte) (m message) {
	for f := range fields(encoded) {
		switch {
		case f.kind == protowire.VarintType && int(f.number) < len(m.numbers):
			m.numbers[f.number] = f.integer
		case f.kind == protowire.BytesType:
			m.bytes = f.bytes
		}
	}
	return m
}

type field struct {
	number  protowire.Number
	kind    protowire.Type
	integer uint64
	bytes   []byte
}

// fields ends at the first field that is malformed.
func fields(encoded []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for len(encoded) > 0 {
			number, kind, size := protowire.ConsumeField(encoded)
			if size < 0 {
				return
			}
			_, _, tagSize := protowire.ConsumeTag(encoded)
			f := field{number: number, kind: kind}
			switch kind {
			case protowire.BytesType:
				f.bytes, _ = protowire.ConsumeBytes(encoded[tagSize:])
			case protowire.VarintType:
				f.integer, _ = protowire.ConsumeVarint(encoded[tagSize:])
			}
			if encoded = encoded[size:]; !yield(f) {
				return
			}
		}
	}
}

// encode numbers the fields from 1, with the bytes last.
func encode(content []byte, numbers ...uint64) []byte {
	var encoded []byte
	for i, number := range numbers {
		encoded = protowire.AppendVarint(protowire.AppendTag(encoded, protowire.Number(i+1), protowire.VarintType), number)
	}
	if content != nil {
		encoded = protowire.AppendBytes(protowire.AppendTag(encoded, protowire.Number(len(numbers)+1),
			protowire.BytesType), content)
	}
	return encoded
}
