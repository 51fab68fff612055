import os

import redis

client = redis.Redis.from_url(os.environ["RECKON_URL"], decode_responses=True)


def call(*words: str | int) -> object:
    return client.execute_command(*words)


print("views", call("RK.VIEW", "video:42", "VISITOR", "u7"))
print("visitors", call("RK.VISITORS", "video:42"))
print("stock", call("RK.ADD", "stock:7", 1, "ID", "delivery-5"))
for order in ("order-81", "order-82"):
    try:
        call("RK.HOLD", order, "15m", "KEY", "stock:7", -1, "MIN", 0)
        print(order, call("RK.CONFIRM", order))
    except redis.ResponseError as error:
        if not str(error).startswith("OUT_OF_BOUNDS"):
            raise
        print(order, "sold out")
