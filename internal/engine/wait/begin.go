package wait

// Begin starts some work, and returns the way to wait for its result, which can be used any number of times.
// It waits on a channel, since the simulation's clock stands still while a goroutine waits for a mutex.
func Begin[Result any](work func() Result) (await func() Result) {
	var result Result
	done := make(chan struct{})
	go func() {
		defer close(done)
		result = work()
	}()
	return func() Result {
		<-done
		return result
	}
}
