package producer

import "github.com/vmihailenco/msgpack/v5"

// jobMeta is the producer's bookkeeping in each job's meta, which a worker copies into the result.
// A detached batch stores it, so later releases must be able to read these keys.
type jobMeta struct {
	First   int `msgpack:"first"`             // the job's first unit; see split.Plan
	Attempt int `msgpack:"attempt,omitempty"` // how often the producer had sent the job before

	// Each job of a detached batch also describes the batch, for Collect.
	Batch     []byte     `msgpack:"batch,omitempty"` // the whole batch as one job, without its samples
	PerJob    int        `msgpack:"per_part,omitempty"`
	PerPiece  int        `msgpack:"per_piece,omitempty"`
	Footprint *footprint `msgpack:"takes,omitempty"`   // with those of the members before it
	Members   int        `msgpack:"members,omitempty"` // how many DetachAll has stored under the batch's id

	Window *storedWindow `msgpack:"window,omitempty"` // nil unless the window is too long for Batch
}

// storedWindow names a blob in the stream of inputs. Batch has its type and its shape.
type storedWindow struct {
	ID    string `msgpack:"id"`
	Chunk int    `msgpack:"chunk"`
}

// isOnlyForPython reports whether the Python client has marked the batch as one whose output it must finish itself.
func (m jobMeta) isOnlyForPython() bool {
	var marks struct {
		OnlyForPython bool `msgpack:"collect_this_batch_in_python"`
	}
	return msgpack.Unmarshal(m.Batch, &marks) == nil && marks.OnlyForPython
}

func (m jobMeta) encode() []byte {
	data, _ := msgpack.Marshal(m) // a struct of plain fields always encodes
	return data
}

// decodeMeta reports whether data is the meta of one of a producer's jobs.
func decodeMeta(data []byte) (jobMeta, bool) {
	meta := jobMeta{First: -1} // so that a meta without this key is not taken for the first job's
	err := msgpack.Unmarshal(data, &meta)
	return meta, err == nil && meta.First >= 0
}
