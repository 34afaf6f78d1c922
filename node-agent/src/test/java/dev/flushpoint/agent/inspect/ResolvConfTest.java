package dev.flushpoint.agent.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.agent.Captured;
import dev.flushpoint.api.diagnosis.PodView;
import java.net.InetAddress;
import org.junit.jupiter.api.Test;

class ResolvConfTest {
    @Test
    void aShortNameTriesTheSearchListFirst() {
        ResolvConf settings = ResolvConf.parse(Captured.text("resolv-dns-config.conf"));

        assertThat(settings.servers())
                .containsExactly(InetAddress.ofLiteral("198.19.0.10"), InetAddress.ofLiteral("2001:2::53"));
        assertThat(settings.candidates("web.shop", PodView.Library.glibc))
                .containsExactly(
                        "web.shop.shop.svc.cluster.local",
                        "web.shop.svc.cluster.local",
                        "web.shop.cluster.local",
                        "web.shop.corp.example",
                        "web.shop");
        assertThat(settings.candidates("web.shop.svc", PodView.Library.glibc)).startsWith("web.shop.svc");
    }

    @Test
    void theRootDomainAddsNoName() {
        assertThat(ResolvConf.parse(Captured.text("resolv-default-policy.conf"))
                        .candidates("web", PodView.Library.glibc))
                .containsExactly("web");
    }

    @Test
    void whatAResolverIgnoresChangesNothing() {
        String written = Captured.text("resolv-cluster-first.conf");
        String edited = "# edited\nsearch old\n" + written.replace(" ", " \t").replace("0.10\n", "0.10 ; ours\n")
                + "nameserver dns.example\n";

        assertThat(ResolvConf.parse(edited.replace("\n", "\r\n"))).isEqualTo(ResolvConf.parse(written));
    }

    @Test
    void withNoServerTheLocalHostIsAsked() {
        assertThat(ResolvConf.parse("nameserver\n").servers()).containsExactly(InetAddress.ofLiteral("127.0.0.1"));
    }
}
