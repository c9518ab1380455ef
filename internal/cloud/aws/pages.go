package aws

import "context"

// paginator is any of the SDK's.
type paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(Options)) (Page, error)
}

// eachPage visits every page, until one cannot be had.
func eachPage[Page, Options any](ctx context.Context, pages paginator[Page, Options], visit func(Page)) error {
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		visit(page)
	}
	return nil
}
