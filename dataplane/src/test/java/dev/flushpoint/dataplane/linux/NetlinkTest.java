package dev.flushpoint.dataplane.linux;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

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

    @Test
    void readsAListenerFromProc() {
        String line =
                "   0: 0100007F:2809 00000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0 41872 1 0000000000000000 100 0 0 10 0";

        assertThat(ListeningSocket.parse(line))
                .contains(new ListeningSocket(Frontend.backend("127.0.0.1:10249"), 41872, 0));
        assertThat(ListeningSocket.parse(line.replace(" 0A ", " 01 "))).isEmpty();
    }
}
