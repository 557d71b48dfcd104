//! What the wires share: sending a request, and feeding its events to a decoder.

use std::{borrow::Cow, ops::ControlFlow, sync::Arc, time::Duration};

use parking_lot::Mutex;
use reqwest::{Client, RequestBuilder, header::CONTENT_TYPE};
use serde_json::Value;
use url::Url;

use super::{
    anthropic, chat,
    draft::Draft,
    encoded::{self, Encoded, Translate},
    endpoint::{Credential, Endpoint},
    error::{Kind, MAX_REPLY_BYTES, ModelError, describe_page},
    gemini,
    http::{self, Body},
    keys::Key,
    message::{Message, Prompt},
    ollama,
    refused::Piece,
    reply::{Assembler, Decoder},
    responses, sse,
};
use crate::{
    settings::{self, Wire},
    text::ellipsize,
};

/// Without the images and tools that the model does not take.
pub(super) fn as_taken_by<'a>(endpoint: &Endpoint, prompt: &'a Prompt) -> Cow<'a, Prompt> {
    let (mut taken, refused) = (Cow::Borrowed(prompt), &endpoint.refused);
    // Telling images apart means hashing them, which most requests are spared.
    let has_refused = !refused.is_empty();
    for (index, message) in prompt.messages.iter().enumerate() {
        if let Message::Image(image) = &**message
            && (!endpoint.takes_images() || (has_refused && refused.has(&Piece::image(image))))
        {
            let note = "[Here is an image, which you cannot see.]";
            taken.to_mut().messages[index] = Arc::new(Message::User(note.into()));
        }
    }
    let missing = refused.tools_in(prompt);
    if !missing.is_empty() {
        taken
            .to_mut()
            .tools
            .retain(|tool| Piece::tool(tool).is_none_or(|tool| !missing.contains(&tool)));
    }
    taken
}

/// How a wire writes a request.
struct Format {
    translate: Translate,
    /// Makes the body, with these items as its messages.
    encode: fn(&mut Draft, &Prompt, Vec<Value>),
    /// The name of the list of messages, and how many items `encode` puts first in it.
    list: (&'static str, usize),
}

fn format(wire: Wire) -> Format {
    let (translate, encode, list): (Translate, fn(&mut Draft, &Prompt, _), _) = match wire {
        Wire::Chat => (chat::translate, chat::encode, ("messages", 1)),
        Wire::Responses => (responses::translate, responses::encode, ("input", 0)),
        Wire::Anthropic => (anthropic::translate, anthropic::encode, ("messages", 0)),
        Wire::Gemini => (gemini::translate, gemini::encode, ("contents", 0)),
        Wire::Ollama => (ollama::translate, ollama::encode, ("messages", 1)),
    };
    Format { translate, encode, list }
}

/// With the messages from `first` on.
pub(super) fn draft<'a>(
    endpoint: &'a Endpoint,
    prompt: &Prompt,
    first: usize,
    allowance: Option<u64>,
) -> Draft<'a> {
    let (mut draft, format) = (Draft::new(endpoint, allowance), format(endpoint.wire));
    let items = (format.translate)(&mut draft, &prompt.messages[first..]);
    (format.encode)(&mut draft, prompt, items);
    // This is never left out, as it may hold the user's conditions, such as where data may go.
    settings::merge(&mut draft.body, &endpoint.own.extra_body.clone().into());
    draft
}

fn body(
    endpoint: &Endpoint,
    prompt: &Prompt,
    allowance: Option<u64>,
    known: &mut Encoded,
) -> serde_json::Result<Vec<u8>> {
    let (count, format) = (encoded::settled(&prompt.messages), format(endpoint.wire));
    let mut draft = draft(endpoint, prompt, count, allowance);
    let settled = known.items(&mut draft, &prompt.messages[..count], format.translate)?;
    serde_json::to_vec(&encoded::Body { fields: &draft.body, list: format.list, settled })
}

/// `progress` hears the reply's size as that grows, and can end the stream.
pub(super) async fn stream(
    endpoint: &Endpoint,
    prompt: &Prompt,
    allowance: Option<u64>,
    known: &Mutex<Encoded>,
    reply: &mut Assembler,
    mut progress: impl FnMut(usize) -> Result<(), ModelError>,
) -> Result<(), ModelError> {
    if !prompt.tools.is_empty() && endpoint.facts().calls_tools == Some(false) {
        return Err(ModelError::Unusable(format!(
            "{} cannot call tools, so it serves mode `edit` only; `pairls models` lists the others",
            endpoint.name
        )));
    }
    let (path, mut decoder): (String, Box<dyn Decoder>) = match endpoint.wire {
        Wire::Chat => ("chat/completions".into(), Box::<chat::Chunks>::default()),
        Wire::Responses => ("responses".into(), Box::new(responses::Events)),
        Wire::Anthropic => ("v1/messages".into(), Box::<anthropic::Events>::default()),
        Wire::Gemini => (gemini::path(endpoint), Box::new(gemini::Chunks)),
        Wire::Ollama => ("api/chat".into(), Box::new(ollama::Lines::new(prompt))),
    };
    let mut url = http::join(&endpoint.base_url, &path);
    if endpoint.wire == Wire::Gemini {
        url.query_pairs_mut().append_pair("alt", "sse");
    }
    let body = body(endpoint, prompt, allowance, &mut known.lock())
        .map_err(|error| ModelError::Unusable(format!("the request cannot be written: {error}")))?;
    let request = |client: &Client| {
        let request =
            client.post(url.clone()).header(CONTENT_TYPE, "application/json").body(body.clone());
        match endpoint.dialect.cache_header {
            Some(header) => request.header(header, prompt.cache_key()),
            None => request,
        }
    };
    let body = send(endpoint, &url, endpoint.idle_timeout, request).await?;

    // A small model can fill its whole window with one sentence, which takes many minutes.
    let may_run_away = endpoint.is_self_hosted && prompt.tools.is_empty();
    let mut handle = |data: &str| {
        if data.trim() == "[DONE]" {
            reply.has_ended |= endpoint.wire == Wire::Chat;
            return Ok(ControlFlow::Break(()));
        } else if !data.trim().is_empty() {
            let event = serde_json::from_str(data).map_err(|_| {
                ModelError::Malformed(format!("this is not JSON: {}", ellipsize(data, 200)))
            })?;
            decoder.event(&event, reply)?;
            if !reply.has_ended {
                progress(reply.size)?;
                if may_run_away && reply.end_if_repeating() {
                    return Ok(ControlFlow::Break(()));
                }
            }
        }
        // On these wires, usage can follow the end.
        let may_go_on = !reply.has_ended || matches!(endpoint.wire, Wire::Chat | Wire::Gemini);
        match reply.size {
            ..=MAX_REPLY_BYTES if may_go_on => Ok(ControlFlow::Continue(())),
            ..=MAX_REPLY_BYTES => Ok(ControlFlow::Break(())),
            _ => Err(ModelError::TooLarge),
        }
    };
    let mut streamed = if body.is("text/html") {
        let page = describe_page(&body.text().await.unwrap_or_default());
        Err(ModelError::Malformed(format!("it is {page}; check `base_url` and your proxy")))
    } else if endpoint.wire == Wire::Ollama {
        body.events(sse::Parser::of_json_lines(), handle).await
    } else if body.is("application/json") {
        // The server ignored `stream`, or put an error in a 200.
        body.text().await.and_then(|text| handle(&text).map(drop))
    } else {
        body.events(sse::Parser::default(), handle).await
    };
    decoder.finish(reply);
    // A request that the model has begun to answer was not turned away.
    if let Err(ModelError::Provider(objection)) = &mut streamed
        && objection.kind == Kind::Refused
        && reply.size > 0
    {
        objection.kind = Kind::Permanent;
    }
    streamed?;
    if reply.has_ended {
        Ok(())
    } else {
        Err(ModelError::Broken("the stream ended before the reply did".into()))
    }
}

/// Adds the credentials and the user's headers. An account's token is renewed once if it is refused.
pub(super) async fn send(
    endpoint: &Endpoint,
    url: &Url,
    idle: Duration,
    request: impl Fn(&Client) -> RequestBuilder,
) -> Result<Body, ModelError> {
    let client = http::client(url)?;
    let send =
        |key: Option<&Key>| http::send(authorize(endpoint, request(&client), key), url, idle);
    let account = match &endpoint.credential {
        Credential::None => return send(None).await,
        Credential::Key(key) => return send(Some(key)).await,
        Credential::Account(account) => account,
    };
    let token = account.token(None).await?;
    let mut sent = send(Some(&token)).await;
    if sent.as_ref().is_err_and(|error| error.status() == Some(401)) {
        sent = send(Some(&account.token(Some(token)).await?)).await;
    }
    if let Err(ModelError::Provider(objection)) = &mut sent
        && objection.status == Some(401)
    {
        objection.advice = Some("sign in again with `pairls login chatgpt`".into());
    }
    sent
}

fn authorize(endpoint: &Endpoint, request: RequestBuilder, key: Option<&Key>) -> RequestBuilder {
    let (request, header) = match endpoint.wire {
        Wire::Chat | Wire::Responses | Wire::Ollama => (request, None),
        Wire::Anthropic => (request.header("anthropic-version", "2023-06-01"), Some("x-api-key")),
        Wire::Gemini => (request, Some("x-goog-api-key")),
    };
    let request = match (key, endpoint.dialect.key_header.or(header)) {
        (Some(key), Some(header)) => request.header(header, key.expose()),
        (Some(key), None) => request.bearer_auth(key.expose()),
        (None, _) => request,
    };
    // These replace any of the same name.
    request.headers(endpoint.headers.clone())
}
