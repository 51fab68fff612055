package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

var rabbitParameters = []string{"heartbeat", "auth_mechanism", "cacertfile", "certfile", "keyfile", "server_name_indication"}

type rabbit struct {
	connection *amqp.Connection
	channel    *amqp.Channel
	returned   chan amqp.Return
	name       string
}

func parseRabbit(address string) (dialer, error) {
	u, name, err := cutName(address, "queue")
	if err != nil {
		return nil, err
	}
	for parameter := range u.Query() {
		if !slices.Contains(rabbitParameters, parameter) {
			return nil, errors.New("the URL has a parameter other than queue, " + strings.Join(rabbitParameters, ", "))
		}
	}
	if _, err := amqp.ParseURI(u.String()); err != nil {
		return nil, errors.New("want amqp://user:password@host:port/VHOST?queue=NAME")
	}
	return func(ctx context.Context) (link, error) {
		connection, err := amqp.DialConfig(u.String(), amqp.Config{Dial: amqp.DefaultDial(callTimeout)})
		if err != nil {
			return nil, err
		}
		r := &rabbit{connection: connection, name: name}
		if err := r.declare(ctx); err != nil {
			r.close()
			return nil, err
		}
		return r, nil
	}, nil
}

func (r *rabbit) close() { _ = r.connection.CloseDeadline(time.Now().Add(time.Second)) }

// bound cuts the connection when ctx ends, which is all that ends the library's calls.
func (r *rabbit) bound(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, r.close)
}

// declare takes a queue that exists as it is, whatever its type.
func (r *rabbit) declare(ctx context.Context) (err error) {
	defer r.bound(ctx)()
	if r.channel, err = r.connection.Channel(); err != nil {
		return err
	}
	_, err = r.empty(ctx)
	if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal.Code == amqp.NotFound {
		if r.channel, err = r.connection.Channel(); err != nil { // the refusal has closed the first
			return err
		}
		_, err = r.channel.QueueDeclare(r.name, true, false, false, false, nil)
	}
	if err != nil {
		return err
	}
	r.returned = r.channel.NotifyReturn(make(chan amqp.Return, 1))
	return r.channel.Confirm(false)
}

func (r *rabbit) publish(ctx context.Context, message []byte) error {
	defer r.bound(ctx)()
	confirmation, err := r.channel.PublishWithDeferredConfirm("", r.name, true, false,
		amqp.Publishing{ContentType: "application/json", DeliveryMode: amqp.Persistent, Body: message})
	if err != nil {
		return err
	}
	// A message for a queue that is gone is returned, and then confirmed all the same.
	if confirmed, err := confirmation.WaitContext(ctx); !confirmed || len(r.returned) > 0 {
		return errors.Join(fmt.Errorf("RabbitMQ has not taken the message into %q", r.name), err)
	}
	return nil
}

func (r *rabbit) empty(ctx context.Context) (bool, error) {
	defer r.bound(ctx)()
	queue, err := r.channel.QueueDeclarePassive(r.name, true, false, false, false, nil)
	return queue.Messages == 0, err
}

func (r *rabbit) consume(ctx context.Context, handle Handler) error {
	defer r.bound(ctx)()
	if err := r.channel.Qos(1, 0, false); err != nil {
		return err
	}
	deliveries, err := r.channel.Consume(r.name, "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	for delivery := range deliveries {
		if err := handle(ctx, delivery.Body); err != nil {
			return err
		}
		if err := delivery.Ack(false); err != nil {
			return err
		}
	}
	return errors.New("the connection to RabbitMQ has ended, or the queue has been deleted")
}
