package dev.flushpoint.e2e.apiserver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.flushpoint.agent.proxy.ApiUnreachable;
import dev.flushpoint.agent.services.InformerServiceCache;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.e2e.lab.Lab;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import okhttp3.HttpUrl;
import okhttp3.Interceptor;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The agent's cache of Services. */
@Tag("api")
class AgentCacheTest {
    private static final String WEB = "default/cached";

    private final AgentParts agent = new AgentParts();
    private final InformerServiceCache cache = agent.cache;

    @AfterEach
    void cleanUp() {
        agent.remove();
        deleteWeb();
    }

    private static void deleteWeb() {
        Lab.kubectl("-n", "default", "delete", "service/cached", "endpointslice/cached", "--ignore-not-found")
                .ok();
    }

    private static void serveFrom(String backend) {
        applyService();
        applySlice(backend);
    }

    private static void applyService() {
        Lab.apply("""
                apiVersion: v1
                kind: Service
                metadata: {name: cached, namespace: default}
                spec: {ports: [{port: 80}]}
                """).ok();
    }

    private static void applySlice(String backend) {
        Lab.apply("""
                apiVersion: discovery.k8s.io/v1
                kind: EndpointSlice
                metadata: {name: cached, namespace: default, labels: {kubernetes.io/service-name: cached}}
                addressType: IPv4
                ports: [{name: "", port: 8080}]
                endpoints: [{addresses: [%s]}]
                """.formatted(backend)).ok();
    }

    private static List<String> backends(DesiredRoutes table) {
        return table.frontendsOf(WEB).stream()
                .flatMap(frontend -> table.routes().get(frontend).allowed().stream())
                .map(backend -> backend.getAddress().getHostAddress())
                .toList();
    }

    private List<String> cachedBackends() {
        return backends(cache.table().orElseThrow());
    }

    @Test
    void itStartsOnDemandAndFollowsChanges() {
        serveFrom("192.0.2.1");
        assertThat(backends(cache.confirmed(List.of(WEB)))).containsExactly("192.0.2.1");
        List<String> heard = new CopyOnWriteArrayList<>();
        cache.listen(service -> heard.add("Service " + service.name()), slice -> heard.add("slice " + slice.service()));

        serveFrom("192.0.2.2");
        Lab.eventually(() -> assertThat(cachedBackends()).containsExactly("192.0.2.2"));
        deleteWeb();

        Lab.eventually(
                () -> assertThat(heard).containsExactlyInAnyOrder("slice " + WEB, "slice " + WEB, "Service " + WEB));
        assertThat(cache.table().orElseThrow().frontendsOf(WEB)).isEmpty();
    }

    @Test
    void itsHistoryHasAServiceWithoutItsSliceEvenIfTheSliceCameFirst() {
        cache.confirmed(List.of(WEB));
        long since = System.nanoTime();
        applySlice("192.0.2.1");
        Lab.eventually(() -> assertThat(cache.slicesOf(WEB)).hasSize(1));
        applyService();
        cache.confirmed(List.of(WEB));

        assertThat(cache.history(WEB, since))
                .extracting(row -> row.stream()
                        .map(routes -> routes.values().stream()
                                .map(route -> route.allowed().size())
                                .toList())
                        .toList())
                .as("how many backends each route has")
                .containsExactly(List.of(List.of(), List.of()), List.of(List.of(0), List.of(1)));
    }

    @Test
    void aWatchThatMissedAChangeIsReplacedByAList() {
        serveFrom("192.0.2.1");
        Interceptor intact = agent.network;
        agent.network = chain -> {
            HttpUrl url = chain.request().url();
            HttpUrl deaf = url.newBuilder()
                    .setQueryParameter("labelSelector", "matches=nothing")
                    .build();
            return chain.proceed(chain.request()
                    .newBuilder()
                    .url(url.queryParameter("watch") == null ? url : deaf)
                    .build());
        };
        cache.confirmed(List.of(WEB));
        agent.network = intact;
        serveFrom("192.0.2.2");
        assertThat(cache.confirms(WEB)).isFalse();

        assertThat(backends(cache.confirmed(List.of(WEB)))).containsExactly("192.0.2.2");
        serveFrom("192.0.2.3");
        Lab.eventually(() -> assertThat(cachedBackends()).containsExactly("192.0.2.3"));
    }

    @Test
    void whatWasDeletedWhileItWasStoppedIsGone() {
        serveFrom("192.0.2.1");
        cache.confirmed(List.of(WEB));
        cache.stop();
        assertThat(cache.following()).isFalse();
        deleteWeb();

        assertThat(agent.cluster.services(List.of()).frontendsOf(WEB)).isEmpty();
    }

    @Test
    void aNameThatNoServiceCanHaveIsNoFailure() {
        String name = "default/" + "x".repeat(100);

        assertThat(cache.confirmed(List.of(name)).frontendsOf(name)).isEmpty();
    }

    @Test
    void itIsNotBelievedWhileTheApiServerIsOutOfReach() {
        agent.cluster.services(List.of());
        agent.network = chain -> AgentParts.refuse(chain.request());

        assertThatThrownBy(() -> agent.cluster.services(List.of())).isInstanceOf(ApiUnreachable.class);
    }
}
