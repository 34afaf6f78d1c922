package dev.flushpoint.cli.base;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Names;
import io.fabric8.kubernetes.api.model.Status;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.net.ConnectException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.security.cert.CertificateException;
import java.util.Optional;
import javax.net.ssl.SSLPeerUnverifiedException;
import org.jspecify.annotations.Nullable;

/** Ends a command with one line that names the cause and the fix. */
public final class CliException extends RuntimeException {
    private static final long serialVersionUID = 1L;
    private static final String ASK_FOR_ROLE =
            ". Ask an administrator for the role flushpoint-viewer, flushpoint-diagnoser, flushpoint-responder, flushpoint-repairer or flushpoint-experimenter.";
    private static final String ASK_FOR_RIGHT =
            ". Ask an administrator for that right, which Flushpoint's roles do not give.";
    private static final String NO_CRDS =
            "Flushpoint's CRDs are not in this cluster. Install the chart, or choose another --context.";

    private final ExitCode exit;

    private CliException(ExitCode exit, String message) {
        super(message);
        this.exit = exit;
    }

    public static CliException usage(String message) {
        return new CliException(ExitCode.USAGE, message);
    }

    public static CliException other(String message) {
        return new CliException(ExitCode.OTHER, message);
    }

    public ExitCode exit() {
        return exit;
    }

    public static CliException of(Throwable cause) {
        // The client wraps what fails during a request, such as the renewal of a credential.
        Optional<CliException> own = find(cause, CliException.class);
        if (own.isPresent()) {
            return own.get();
        }
        if (cause instanceof FileSystemException file) {
            String reason = file instanceof NoSuchFileException ? "no such file or folder" : file.getReason();
            return usage(file.getFile() + " cannot be used: " + requireNonNullElse(reason, "permission denied") + ".");
        }
        if (!(cause instanceof KubernetesClientException api)) {
            return other(cause.toString());
        }
        if (find(api, CertificateException.class).isPresent()) {
            return other("the server's certificate is not trusted (%s). Check the cluster's certificate-authority."
                    .formatted(root(api)));
        }
        if (find(api, SSLPeerUnverifiedException.class).isPresent()) {
            return other(
                    "the server's certificate is for another name. Check the cluster's server and tls-server-name.");
        }
        if (api.getCode() <= 0) {
            return other("the cluster cannot be reached (%s). Check --kubeconfig, --context and your network."
                    .formatted(root(api)));
        }
        Status status = api.getStatus();
        String message = status == null ? "" : String.valueOf(status.getMessage());
        return switch (api.getCode()) {
            case 400, 422 ->
                usage(message.replaceFirst(".*strict decoding error: ", "")
                        + ". 'kubectl explain' lists a kind's fields.");
            case 401 -> other("the cluster does not accept your credentials. Log in again.");
            case 403 -> other(message + (message.contains(Names.GROUP) ? ASK_FOR_ROLE : ASK_FOR_RIGHT));
            case 404 -> other(message.contains("\"") ? message : NO_CRDS);
            case 413 -> usage("the manifest is too large for the API server: " + message + ".");
            case 409 -> usage(message + ", and it runs only once. Delete it, or use metadata.generateName.");
            default -> other("the API server answered %d: %s".formatted(api.getCode(), message));
        };
    }

    private static <T> Optional<T> find(@Nullable Throwable failure, Class<T> type) {
        if (failure == null) {
            return Optional.empty();
        }
        return type.isInstance(failure) ? Optional.of(type.cast(failure)) : find(failure.getCause(), type);
    }

    private static String root(Throwable failure) {
        Throwable cause = failure.getCause();
        return failure instanceof ConnectException
                ? "no connection"
                : cause == null ? requireNonNullElse(failure.getMessage(), failure.toString()) : root(cause);
    }
}
