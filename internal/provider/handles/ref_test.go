package handles

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
)

func TestRefSizeLimit(t *testing.T) {
	var diags diag.Diagnostics
	if NewRef("uid", Access{Authority: strings.Repeat("x", maxRefSize/2)}).Decode(&diags); diags.HasError() {
		t.Errorf("within the limit: %v", diags)
	}
	NewRef("uid", Access{Authority: strings.Repeat("x", maxRefSize)}).Decode(&diags)
	if !strings.Contains(fmt.Sprint(diags), "larger than") {
		t.Errorf("over the limit: got %v", diags)
	}
}
