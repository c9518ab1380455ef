package machine

import (
	"strconv"
	"strings"
	"testing"
)

func TestOutputSizeLimit(t *testing.T) {
	zeros := func(size int) ([]byte, error) {
		return Local().Run(t.Context(), Command{Script: `head -c "$1" /dev/zero`, Args: []string{strconv.Itoa(size)}})
	}
	if output, err := zeros(maxOutputSize); err != nil || len(output) != maxOutputSize {
		t.Errorf("at the limit: got %d bytes, %v", len(output), err)
	}
	if _, err := zeros(2 * maxOutputSize); err == nil || !strings.Contains(err.Error(), "larger than") {
		t.Errorf("over the limit: got %v", err)
	}
}
