import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.output.ObjectOutput;
import java.util.Arrays;
import java.util.List;
import org.springframework.dao.DataAccessException;
import org.springframework.data.redis.connection.lettuce.LettuceConnection;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

final class ShopWithSpring {
  static Object call(LettuceConnectionFactory factory, String command, String... words) {
    byte[][] args = Arrays.stream(words).map(word -> word.getBytes(UTF_8)).toArray(byte[][]::new);
    try (var connection = (LettuceConnection) factory.getConnection()) {
      return connection.execute(command, new ObjectOutput<>(StringCodec.UTF8), args);
    }
  }

  public static void main(String[] args) {
    // In Spring Boot, inject the factory.
    var factory = new LettuceConnectionFactory(
        LettuceConnectionFactory.createRedisConfiguration(System.getenv("RECKON_URL")));
    factory.start();
    try {
      System.out.println("views " + call(factory, "RK.VIEW", "video:42", "VISITOR", "u7"));
      System.out.println("visitors " + call(factory, "RK.VISITORS", "video:42"));
      System.out.println("stock " + call(factory, "RK.ADD", "stock:7", "1", "ID", "delivery-5"));
      for (String order : List.of("order-81", "order-82")) {
        try {
          call(factory, "RK.HOLD", order, "15m", "KEY", "stock:7", "-1", "MIN", "0");
          System.out.println(order + " " + call(factory, "RK.CONFIRM", order));
        } catch (DataAccessException error) {
          if (!error.getMostSpecificCause().getMessage().startsWith("OUT_OF_BOUNDS")) {
            throw error;
          }
          System.out.println(order + " sold out");
        }
      }
    } finally {
      factory.destroy();
    }
  }
}
