package producer

// This file chooses where samples travel. The rest of the package uses what it chooses through place.Place.

import (
	"context"
	"fmt"
	"math"

	"github.com/fftq/fftq/internal/op"
	"github.com/fftq/fftq/internal/sample"
	"github.com/fftq/fftq/internal/transport/place"
	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/internal/transport/share"
	"github.com/fftq/fftq/schema"
)

// placement is how one array of a batch's jobs or results travels.
type placement struct {
	place    place.Place
	maxBytes int // the most that any one job sends through the server this way
}

func (p placement) footprint() place.Footprint { return p.place.Footprint(p.maxBytes) }

// inputPlaces returns the places of the arrays that jobs name.
func inputPlaces(q *queue.Queue, tag string) place.Set {
	return place.Set{Blob: place.Blob{Stream: q.Inputs, Tag: tag, Owner: "in"}, File: place.ProducerFile{}}
}

// paramsPlace returns the place of the params that are too large to go in every job.
func paramsPlace(q *queue.Queue, tag string) place.Place {
	return place.Blob{Stream: q.Inputs, Tag: tag, Owner: "params"}
}

// outputPlaces returns the places of the arrays that results name. A direct output needs no fetching, like one in a message.
func outputPlaces(q *queue.Queue, tag string) place.Set {
	return place.Set{Blob: place.Blob{Stream: q.Outputs, Tag: tag}, File: place.ProducerFile{}, Direct: place.Message{}}
}

// choosePlace leaves an array in the file that it names. Any other goes in
// its message if it fits in freeBytes, and otherwise in a blob.
func choosePlace(places place.Set, a *schema.Array, maxBytes, freeBytes int) placement {
	chosen := places.Of(a)
	if chosen.Traits().BypassesServer {
		return placement{place: chosen}
	}
	if chosen.Footprint(maxBytes).InMessage > max(freeBytes, 0) {
		chosen = places.Blob
	}
	return placement{place: chosen, maxBytes: maxBytes}
}

// locateFiles gives the job's files their names in a share. It drops those that lie in none, whose samples then
// travel another way. Of those, it returns the ones that the producer has to read: other inputs that have no Data.
func locateFiles(shares share.Set, job *schema.Job) (local map[string]*schema.File) {
	local = map[string]*schema.File{}
	for name, input := range job.Inputs {
		if input != nil && input.File != nil && input.Data == nil && locateFile(shares, input.File, false) == nil {
			local[name] = input.File
		}
	}
	for _, input := range place.Inputs(job) {
		input.File = locateFile(shares, input.File, false)
	}
	job.Output = locateFile(shares, job.Output, true)
	return local
}

func locateFile(shares share.Set, local *schema.File, write bool) *schema.File {
	if local == nil || local.Share != "" {
		return local
	}
	located := shares.Locate(local.Path, write)
	if located != nil {
		located.Offset = local.Offset
	}
	return located
}

// filesOf returns the files that the job names.
func filesOf(job *schema.Job) []*schema.File {
	var files []*schema.File
	for _, input := range place.Inputs(job) {
		if input.File != nil {
			files = append(files, input.File)
		}
	}
	if job.Output != nil {
		files = append(files, job.Output)
	}
	return files
}

// fileNameBytes returns the most bytes that the names of files take in one of a batch's jobs.
func fileNameBytes(job *schema.Job, task *op.Task) int {
	files := filesOf(job)
	for _, paired := range task.Paired {
		if paired.IsChannel && job.Input.File != nil {
			files = append(files, job.Input.File)
		}
	}
	bytes := 0
	for _, file := range files {
		bytes += len(file.Share) + len(file.Path)
	}
	return bytes
}

// inputsAreFiles reports whether workers read every input of the batch from a file.
func inputsAreFiles(job *schema.Job) bool {
	for _, input := range place.Inputs(job) {
		if input.File == nil {
			return false
		}
	}
	return true
}

// choosesPlace reports whether an input of the job names a blob or is direct. Only the producer may choose those places.
func choosesPlace(job *schema.Job) bool {
	for _, input := range place.Inputs(job) {
		if input.Blob != nil || input.Direct {
			return true
		}
	}
	return false
}

// standIn makes an array whose samples are not at hand valid: it gives it the name of a blob of its size.
func standIn(a *schema.Array) {
	a.Blob = &schema.Blob{ID: "unread", Bytes: sample.Product(a.DType.Size(), a.Shape...), Chunk: 1}
}

// validateBatch validates a whole batch, of any size. Its main input is yet to be read, and so are its files.
func validateBatch(job *schema.Job, localFiles map[string]*schema.File) (schema.Sizes, error) {
	job = place.CopyJob(job)
	job.Output = nil // the caller need not give the length of its range
	for _, input := range place.Inputs(job) {
		if input == &job.Input || input.File != nil {
			standIn(input)
		}
	}
	for name := range localFiles {
		standIn(job.Inputs[name])
	}
	return job.Validate(math.MaxInt)
}

// validateUnread validates one job of a batch, none of whose inputs has been read yet.
func validateUnread(job *schema.Job, maxJobBytes int) (schema.Sizes, error) {
	job = place.CopyJob(job)
	for _, input := range place.Inputs(job) {
		standIn(input)
	}
	return job.Validate(maxJobBytes)
}

// checkOutputPlace refuses a result whose output is where the job did not allow it to be.
func checkOutputPlace(job *schema.Job, result *schema.Result) error {
	file := result.Output.File
	if file != nil && (job.Output == nil || *file != *job.Output) {
		return fmt.Errorf("worker %q has put its output in a file that the job does not name", result.Run.Worker)
	}
	if result.Output.Direct && !job.Direct {
		return fmt.Errorf("worker %q has sent its output directly, which the job does not ask for", result.Run.Worker)
	}
	return nil
}

// removeOutput frees a result's output, unless the result may have other readers.
func removeOutput(ctx context.Context, q *queue.Queue, tag string, result *schema.Result) {
	if !q.SharesResults() {
		outputPlaces(q, tag).Of(&result.Output).Remove(ctx, &result.Output)
	}
}
