package dev.flushpoint.agent.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetAddress;
import org.junit.jupiter.api.Test;

class ResolvConfTest {
    @Test
    void aShortNameTriesTheSearchListFirst() {
        ResolvConf settings = ResolvConf.parse(
                "# made by kubelet\r\nsearch old\r\nsearch shop.svc.cluster.local  svc.cluster.local.\r\nnameserver\t10.96.0.10 ; ours\r\nnameserver dns.example\r\noptions edns0 ndots:2\r\n");

        assertThat(settings.servers()).containsExactly(InetAddress.ofLiteral("10.96.0.10"));
        assertThat(settings.candidates("web.shop"))
                .containsExactly("web.shop.shop.svc.cluster.local", "web.shop.svc.cluster.local", "web.shop");
        assertThat(settings.candidates("web.shop.svc")).startsWith("web.shop.svc");
    }

    @Test
    void withNoServerTheLocalHostIsAsked() {
        assertThat(ResolvConf.parse("nameserver\n").servers()).containsExactly(InetAddress.ofLiteral("127.0.0.1"));
    }
}
