package dev.flushpoint.dataplane.linux;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.flushpoint.dataplane.Captured;
import dev.flushpoint.dataplane.rules.Frontend;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class NetlinkTest {
    private static byte[] message() {
        ByteBuffer bytes = new NetlinkMessage(0x100, 0)
                .be32(1, 0xfffffffeL)
                .nest(2, inner -> inner.bytes(1, (byte) 7).be16(2, 65_000).be32(3, 5))
                .finish(9);
        byte[] copy = new byte[bytes.remaining()];
        bytes.get(copy);
        return copy;
    }

    private static List<Long> read(byte[] datagram) {
        List<Long> values = new ArrayList<>();
        NetlinkSocket.deliver(ByteBuffer.wrap(datagram), 9, payload -> {
            NetlinkAttributes outer = new NetlinkAttributes(payload);
            values.addAll(List.of(outer.be32(1), (long) outer.nested(2).u8(1), (long)
                    outer.nested(2).be16(2)));
        });
        return values;
    }

    @Test
    void readsWhatItWrites() {
        assertThat(read(message())).containsExactly(0xfffffffeL, 7L, 65_000L);
    }

    @Test
    void aMessageThatIsCutAnywhereIsAnError() {
        IntStream.range(1, message().length)
                .forEach(length -> assertThatThrownBy(() -> read(Arrays.copyOf(message(), length)))
                        .isInstanceOf(SystemException.class));
    }

    @Property(seed = "1")
    void aDamagedMessageIsReadOrRejectedAndNeverCrashes(@ForAll @IntRange(max = 51) int at, @ForAll byte value) {
        byte[] damaged = message();
        damaged[at] = value;

        Throwable thrown = catchThrowable(() -> read(damaged));

        assertThat(thrown == null || thrown instanceof SystemException)
                .as("%s", thrown)
                .isTrue();
    }

    /** The expected sockets are those that ss listed at the same time. */
    @Test
    void readsTheListenersFromProc() {
        assertThat((Captured.text("proc-net-tcp.txt") + Captured.text("proc-net-tcp6.txt"))
                        .lines()
                        .flatMap(line -> ListeningSocket.parse(line).stream()))
                .containsExactlyInAnyOrder(
                        new ListeningSocket(Frontend.backend("127.0.0.1:35121"), 182886, 0),
                        new ListeningSocket(Frontend.backend("127.0.0.1:10249"), 185527, 0),
                        new ListeningSocket(Frontend.backend("127.0.0.1:10248"), 183918, 0),
                        new ListeningSocket(Frontend.backend("198.18.0.10:9797"), 194553, 0),
                        new ListeningSocket(Frontend.backend("[::]:10256"), 185524, 0),
                        new ListeningSocket(Frontend.backend("[::]:10250"), 183921, 0));
    }
}
