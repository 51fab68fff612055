"""Count against reckon with redis-py, and print what came back."""

import os

import redis

PIPELINED = 1000


def main() -> None:
    """Run the steps that every client's program runs."""
    client = redis.Redis(
        host="127.0.0.1",
        port=int(os.environ["RECKON_PORT"]),
        password=os.environ["RECKON_TOKEN"] or None,
    )
    print("count", client.incrby("views", 5), client.incr("views"))
    print("hash", client.hincrby("article", "likes", 2), len(client.hgetall("article")))

    pipeline = client.pipeline(transaction=False)
    for _ in range(PIPELINED):
        pipeline.incr("piped")
    print("pipeline", pipeline.execute()[-1])

    transaction = client.pipeline()
    transaction.decr("stock")
    transaction.incr("sold")
    print("transaction", *transaction.execute())

    add = ("RK.ADD", "orders", 3, "ID", "order-1")
    print("retry", client.execute_command(*add), client.execute_command(*add))
    client.close()


if __name__ == "__main__":
    main()
