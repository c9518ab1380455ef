package aws

import "sync"

// memo is a map for concurrent use. Its zero value is ready.
type memo[Key comparable, Value any] struct {
	mu     sync.Mutex
	values map[Key]Value
}

func (m *memo[Key, Value]) get(key Key) (Value, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, ok := m.values[key]
	return value, ok
}

func (m *memo[Key, Value]) set(key Key, value Value) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		m.values = map[Key]Value{}
	}
	m.values[key] = value
}
