package dev.flushpoint.operator;

import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.NonNamespaceOperation;
import io.fabric8.kubernetes.client.dsl.PodResource;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/**
 * A KubernetesClient that talks to nothing. It records each chain of calls, such as {@code
 * pods.inNamespace.withName.delete}.
 */
public final class FakeClient {
    private static final Set<String> REQUESTS = Set.of("get", "update", "updateStatus", "delete");

    public final List<String> requests = new ArrayList<>();
    private final BiFunction<String, Object, Object> answer;

    /** @param answer gets the chain and its first argument, and returns or throws what the API server would */
    public FakeClient(BiFunction<String, Object, Object> answer) {
        this.answer = answer;
    }

    public KubernetesClient client() {
        return (KubernetesClient) chain("", null, KubernetesClient.class);
    }

    private Object chain(String calls, Object subject, Class<?>... types) {
        return Proxy.newProxyInstance(getClass().getClassLoader(), types, (_, method, arguments) -> {
            String chain = calls + method.getName();
            if (chain.equals("getKubernetesSerialization")) {
                return new KubernetesSerialization();
            }
            if (REQUESTS.contains(method.getName())) {
                requests.add(chain);
                return answer.apply(chain, subject);
            }
            Object first = subject == null && arguments != null ? arguments[0] : subject;
            Class<?> next = method.getReturnType();
            // A generic return type is erased, so the proxy also implements what the callers cast it to.
            Stream<Class<?>> all = Stream.of(next, NonNamespaceOperation.class, PodResource.class);
            return chain(
                    chain + ".",
                    first,
                    all.filter(Class::isInterface).distinct().toArray(Class<?>[]::new));
        });
    }
}
