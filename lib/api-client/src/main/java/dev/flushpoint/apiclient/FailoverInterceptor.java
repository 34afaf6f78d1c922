package dev.flushpoint.apiclient;

import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.concurrent.TimeUnit;
import okhttp3.HttpUrl;
import okhttp3.Interceptor;
import okhttp3.Request;
import okhttp3.Response;

/**
 * Sends each request to an API server's own address, and moves to the next address when one fails. The client's retry
 * then repeats the request there.
 */
final class FailoverInterceptor implements Interceptor {
    private static final System.Logger LOG = System.getLogger(FailoverInterceptor.class.getName());

    /** The client gives the opening of a watch no timeout of its own, and a frozen server accepts connections. */
    private static final int WATCH_HANDSHAKE_SECONDS = 8;

    private final ApiAddresses.Cursor requests;

    /**
     * Watches fail over separately from requests. While conntrack is full no watch can connect anywhere, and requests
     * must stay on the one connection that is still open.
     */
    private final ApiAddresses.Cursor watches;

    FailoverInterceptor(ApiAddresses addresses) {
        requests = addresses.cursor();
        watches = addresses.cursor();
    }

    @Override
    public Response intercept(Chain chain) throws IOException {
        Request request = chain.request();
        boolean watch = request.header("Upgrade") != null;
        ApiAddresses.Cursor cursor = watch ? watches : requests;
        String address = cursor.current();
        HttpUrl server = HttpUrl.get(request.url().scheme() + "://" + address);
        HttpUrl.Builder url = request.url().newBuilder();
        url.host(server.host()).port(server.port());
        try {
            return (watch ? chain.withReadTimeout(WATCH_HANDSHAKE_SECONDS, TimeUnit.SECONDS) : chain)
                    .proceed(request.newBuilder().url(url.build()).build());
        } catch (IOException e) {
            if (cursor.moveOnFrom(address)) {
                String failure = "The API server at %s failed (%s).".formatted(address, e.getMessage());
                LOG.log(Level.WARNING, failure + " Trying " + cursor.current() + " next.");
            }
            throw e;
        }
    }
}
