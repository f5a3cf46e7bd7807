package queue

// AckSubject returns the subject on which the message is acknowledged.
func (m *Message) AckSubject() string { return m.delivery.Reply }

// TryNewFile is the last step of CheckStore.
var TryNewFile = (*Queue).tryNewFile
