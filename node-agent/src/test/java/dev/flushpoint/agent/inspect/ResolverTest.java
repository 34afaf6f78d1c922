package dev.flushpoint.agent.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Reply;
import dev.flushpoint.api.diagnosis.PodView.Library;
import dev.flushpoint.dataplane.linux.IpFamily;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ResolverTest {
    private static final String FULL = "web.shop.svc.cluster.local";

    /** The zone has the Service's IPv4 address, and one exception: {@code PATTERN=REPLY}, for "SERVER FAMILY NAME". */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        glibc | 5 | web                         |                                  | Found    | 0
        glibc | 5 | web.shop.svc.cluster.local  | .*corp.example=Found             | Found .corp.example | 0
        musl  | 5 | web.shop.svc.cluster.local. | .*corp.example=Found             | Found    | 0
        glibc | 1 | web.shop                    |                                  | Found    | 0
        musl  | 1 | web.shop                    |                                  | NotFound | 0
        glibc | 5 | web.shop.svc.cluster.local  | .*corp.example=NoAddress         | Found    | 0
        musl  | 5 | web.shop.svc.cluster.local  | .*corp.example=NoAddress         | NoAddress | 0
        glibc | 5 | web.shop.svc.cluster.local  | .*corp.example=Failed            | Found    | 0
        musl  | 5 | web.shop.svc.cluster.local  | .*corp.example=Failed            | Failed   | 0
        glibc | 5 | web.shop.svc.cluster.local  | .*corp.example=NoAnswer          | Found    | 2
        glibc | 5 | web                         | 10.0.0.1 .*=NoAnswer             | Found    | 1
        musl  | 5 | web                         | 10.0.0.1 .*=NoAnswer             | Found    | 0
        musl  | 5 | web                         | .* IPv6 .*=NoAnswer              | Found    | 1
        glibc | 5 | web                         | .* IPv4 web.shop.svc.*=Truncated | Truncated | 0
        """)
    void eachLibraryGoesItsOwnWay(Library library, int ndots, String query, String zone, String result, int waits) {
        ResolvConf settings = ResolvConf.parse(
                "nameserver 10.0.0.1\nnameserver 10.0.0.2\nsearch shop.svc.cluster.local svc.cluster.local corp.example\noptions ndots:"
                        + ndots);
        Resolver.Result found = new Resolver(
                        settings,
                        library,
                        (server, name, family) -> NameLookup.only(
                                zone != null
                                                && "%s %s %s"
                                                        .formatted(server.getHostAddress(), family, name)
                                                        .matches(zone.split("=")[0])
                                        ? Reply.valueOf(zone.split("=")[1])
                                        : !name.equals(FULL)
                                                ? Reply.NotFound
                                                : family == IpFamily.IPv4 ? Reply.Found : Reply.NoAddress))
                .resolve(query);

        Reply reply = found.answer().reply();
        assertThat(reply + (reply == Reply.Found ? " " + found.name().replace(FULL, "") : "").stripTrailing())
                .isEqualTo(result);
        assertThat(found.unanswered()).hasSize(waits);
    }
}
