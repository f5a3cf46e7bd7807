package main

import (
	"context"
	"encoding/binary"
	"io"
	"log"
	"net"
	"slices"
)

// serveSockets answers requests over plain TCP until ctx ends. A request is two lengths of
// 8 bytes, and then as many bytes as the first says. The answer is as many of those as the second says.
func serveSockets(ctx context.Context) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	log.Print("info: listening on ", listener.Addr())
	for {
		conn, err := listener.Accept()
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		go echoSocket(conn)
	}
}

func echoSocket(conn net.Conn) {
	defer conn.Close()
	var buffer []byte
	var lengths struct{ Sent, Wanted uint64 }
	for binary.Read(conn, binary.LittleEndian, &lengths) == nil {
		buffer = slices.Grow(buffer[:0], int(lengths.Sent))[:lengths.Sent]
		if _, err := io.ReadFull(conn, buffer); err != nil {
			return
		}
		if _, err := conn.Write(buffer[:lengths.Wanted]); err != nil {
			return
		}
	}
}
