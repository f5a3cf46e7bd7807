package cli

import (
	"reflect"
	"testing"

	"github.com/fftq/fftq/internal/output/axes"
	"github.com/fftq/fftq/schema"
)

func TestLabelsOfAnEarlierReleaseAreRead(t *testing.T) {
	job := &schema.Job{Params: schema.Params{FS: 8}, Meta: []byte("\x83\xa2fc\xcb\x40\x24\x00\x00\x00\x00\x00\x00\xa8channels\x91\xa1a\xa5title\xa1x")}
	want := &axes.Batch{Job: job, Rate: 8, Center: 10, Channels: []string{"a"}, Title: "x"}
	if got, err := describeDetached(job); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
}
