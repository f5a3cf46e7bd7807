package producer

import (
	"context"
	"strconv"
	"strings"

	"github.com/fftq/fftq/internal/transport/queue"
	"github.com/fftq/fftq/schema"
)

// Members returns the ids that Collect takes for a detached batch. That is the id
// itself if Detach stored the batch, and one for each member, in order, if DetachAll did.
func (p *Producer) Members(ctx context.Context, id string) ([]string, error) {
	tag, err := queue.DetachedTag(id)
	if err != nil {
		return nil, err
	}
	metas, err := p.detachedMetas(ctx, tag+".*")
	if err != nil {
		return nil, err
	}
	const maxMembers = 1 << 24 // more cannot have been stored
	count := min(metas[id].Members, maxMembers)
	if count <= 0 {
		return []string{id}, nil
	}
	members := make([]string, count)
	for i := range members {
		members[i] = memberID(id, i)
	}
	return members, nil
}

func memberID(id string, number int) string { return id + "." + strconv.Itoa(number) }

// splitMemberID undoes memberID. The number is -1 if there is none.
func splitMemberID(member string) (id string, number int) {
	id, suffix, _ := strings.Cut(member, ".")
	number, err := strconv.Atoi(suffix)
	if err != nil || number < 0 || memberID(id, number) != member {
		return member, -1
	}
	return id, number
}

// detachedMeta is the meta of one of a detached batch's jobs or results.
type detachedMeta struct {
	jobMeta
	hasJobs bool // some of the batch's jobs are still stored
}

// detachedMetas returns a meta of each detached batch that has a tag which matches a pattern, by the batch's id.
// Of a batch with members it reads the last, whose footprint includes those before it.
func (p *Producer) detachedMetas(ctx context.Context, pattern string) (map[string]detachedMeta, error) {
	jobs, results, err := p.queue.TagsOf(ctx, pattern)
	if err != nil {
		return nil, err
	}
	lastWithJobs := lastTags(jobs)
	metas := map[string]detachedMeta{}
	for id, tag := range lastTags(jobs, results) {
		meta, ok, err := p.readMeta(ctx, tag, jobs[tag] > 0)
		if err != nil {
			return nil, err
		}
		if ok {
			metas[id] = detachedMeta{jobMeta: meta, hasJobs: lastWithJobs[id] != ""}
		}
	}
	return metas, nil
}

// lastTags returns the tag of each detached batch's last member among some tags, by the batch's id.
func lastTags(counts ...map[string]int) map[string]string {
	tags := map[string]string{}
	numbers := map[string]int{}
	for _, count := range counts {
		for tag := range count {
			id, number := splitMemberID(strings.TrimPrefix(tag, queue.DetachedPrefix))
			if tags[id] == "" || number > numbers[id] {
				tags[id] = tag
				numbers[id] = number
			}
		}
	}
	return tags
}

// readMeta reads the meta of a tag's last job. If it has none, or no longer, it reads that of its last result.
func (p *Producer) readMeta(ctx context.Context, tag string, hasJobs bool) (meta jobMeta, ok bool, err error) {
	if hasJobs {
		message, err := p.queue.LastJob(ctx, tag)
		if err != nil {
			return jobMeta{}, false, err
		}
		if message != nil {
			job, _ := schema.DecodeJob(message) // even a bad job has its meta, if that can be read
			meta, ok = decodeMeta(job.Meta)
			return meta, ok, nil
		}
	}
	message, err := p.queue.LastResult(ctx, tag)
	if message == nil {
		return jobMeta{}, false, err
	}
	_, meta, unreadable := decodeResult(message)
	return meta, unreadable == nil, nil
}
