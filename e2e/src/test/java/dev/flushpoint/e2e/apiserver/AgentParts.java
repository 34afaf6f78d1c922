package dev.flushpoint.e2e.apiserver;

import dev.flushpoint.agent.AgentConfig;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.RepairCoordinator;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.services.InformerServiceCache;
import dev.flushpoint.agent.services.KubernetesClusterApi;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Serialization;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.e2e.lab.Lab;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.okhttp.OkHttpClientFactory;
import io.smallrye.config.SmallRyeConfigBuilder;
import java.nio.file.Path;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import okhttp3.Interceptor;
import okhttp3.OkHttpClient;
import okhttp3.Protocol;
import okhttp3.Request;
import okhttp3.Response;
import okhttp3.ResponseBody;

/** The agent's shared parts, in the tests' own process, on a Node that has no kube-proxy. */
final class AgentParts {
    final String node = "agent-test-" + UUID.randomUUID().toString().substring(0, 8);
    final AtomicInteger searchesForKubeProxy = new AtomicInteger();
    final RepairCoordinator coordinator = new RepairCoordinator(false, MonotonicClock.SYSTEM);

    /** What happens to each request on its way to the API server. */
    volatile Interceptor network = chain -> chain.proceed(chain.request());

    final KubernetesClient client = new KubernetesClientBuilder()
            .withConfig(Lab.API.getConfiguration())
            .withKubernetesSerialization(Serialization.lenient())
            .withHttpClientFactory(new OkHttpClientFactory() {
                @Override
                protected void additionalConfig(OkHttpClient.Builder builder) {
                    builder.addInterceptor(chain -> network.intercept(chain));
                }
            })
            .build();
    final InformerServiceCache cache = new InformerServiceCache(client, node, MonotonicClock.SYSTEM);
    final KubernetesClusterApi cluster =
            new KubernetesClusterApi(client, cache, node, Lab.NAMESPACE, "flushpoint-resync");

    AgentConfig config(Path stateDir) {
        return new SmallRyeConfigBuilder()
                .withMapping(AgentConfig.class)
                .withDefaultValue("flushpoint.node", node)
                .withDefaultValue("flushpoint.namespace", Lab.NAMESPACE)
                .withDefaultValue("flushpoint.state-dir", stateDir.toString())
                .withDefaultValue("flushpoint.probe", "false")
                .build()
                .getConfigMapping(AgentConfig.class);
    }

    KubeProxy findKubeProxy() {
        searchesForKubeProxy.incrementAndGet();
        throw new Refusal(Reason.NoKubeProxy, "This Node has none.");
    }

    void createNode() {
        Lab.apply("{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {%s: 'true'}}}"
                        .formatted(node, Names.ALLOW_FAULTS))
                .ok();
    }

    static boolean writesStatus(Request request) {
        return request.method().equals("PUT") && request.url().encodedPath().endsWith("/status");
    }

    /** A failure that the client itself does not retry. */
    static Response refuse(Request request) {
        return new Response.Builder()
                .request(request)
                .protocol(Protocol.HTTP_1_1)
                .code(403)
                .message("Forbidden")
                .body(ResponseBody.create("", null))
                .build();
    }

    /** The client stays open, because the parts' threads last as long as the process. */
    void remove() {
        cache.stop();
        Lab.API.nodes().withName(node).delete();
    }
}
