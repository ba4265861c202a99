//! What every native does around its work: handles, callbacks, warnings and exceptions.

use std::any::Any;
use std::cell::RefCell;

use jni::objects::{JByteArray, JClass, JObject, JThrowable};
use jni::sys::{jbyteArray, jint, jlong};
use jni::{Env, EnvUnowned, JValue, jni_sig, jni_str};
use oncewrite::{Error, ErrorKind, Interrupt, Result, catch_panic, occasionally, warnings};
use serde::Serialize;

use crate::wire::{Reader, Writer};

/// Declares natives of the one signature `(Native.Caller caller, long handle, byte[] request, int length) -> byte[]`.
macro_rules! natives {
    ($($symbol:ident => $work:ident,)*) => {$(
        #[unsafe(no_mangle)]
        extern "system" fn $symbol<'local>(
            env: jni::EnvUnowned<'local>,
            class: jni::objects::JClass<'local>,
            caller: jni::objects::JObject<'local>,
            handle: jni::sys::jlong,
            request: jni::objects::JByteArray<'local>,
            length: jni::sys::jint,
        ) -> jni::sys::jbyteArray {
            $crate::call::serve(env, &class, &caller, handle, &request, length, $work)
        }
    )*};
}
pub(crate) use natives;

/// An object that Java owns. `Handle.java` frees it once, and only after the last call on it has returned.
#[derive(Clone, Copy)]
pub(crate) struct Handle(*mut Box<dyn Any + Send + Sync>);

impl Handle {
    pub(crate) fn reply(object: impl Any + Send + Sync) -> Vec<u8> {
        let mut reply = Writer::default();
        reply.long(Box::into_raw(Box::<Box<dyn Any + Send + Sync>>::new(Box::new(object))).expose_provenance() as i64);
        reply.0
    }

    pub(crate) fn get<'a, T: Any>(self) -> Result<&'a T> {
        // SAFETY: the pointer is null or from `reply`, and Java keeps it alive for the call.
        unsafe { self.0.as_ref() }
            .and_then(|object| object.downcast_ref())
            .ok_or_else(|| Error::new(ErrorKind::Internal, "a wrong handle"))
    }

    pub(crate) fn free(self) {
        // SAFETY: the pointer is from `reply`, and Java frees it once, with no call under way.
        drop(unsafe { Box::from_raw(self.0) });
    }
}

/// One call from Java.
pub(crate) struct Call<'a, 'local> {
    env: RefCell<&'a mut Env<'local>>,
    class: &'a JClass<'local>,
    caller: &'a JObject<'local>,
}

impl Call<'_, '_> {
    pub(crate) fn reply(&self, result: &impl Serialize) -> Result<Vec<u8>> {
        let mut reply = Writer::default();
        reply.json(&serde_json::to_value(result).map_err(Error::input)?);
        Ok(reply.0)
    }

    /// Runs work that stops when the thread is interrupted or the caller is closed.
    pub(crate) fn interruptible<T>(&self, work: impl FnOnce(Interrupt<'_>) -> Result<T>) -> Result<T> {
        work(Interrupt(&occasionally(|| {
            let mut env = self.env.borrow_mut();
            let asked = log_warnings(&mut env, self.class)
                .and_then(|()| env.call_method(self.caller, jni_str!("shouldStop"), jni_sig!("()Z"), &[])?.z());
            asked.unwrap_or(true)
        })))
    }

    /// Passes `message` to the caller's `callBack`, and returns its answer. Java keeps what that throws, and answers null.
    pub(crate) fn call_back(&self, message: &[u8]) -> Result<Vec<u8>> {
        let answer = self.env.borrow().with_local_frame(4, |env| {
            let message = env.byte_array_from_slice(message)?;
            let answer = env
                .call_method(self.caller, jni_str!("callBack"), jni_sig!("([B)[B"), &[JValue::Object(&message)])?
                .l()?;
            let answer = env.cast_local::<JByteArray<'_>>(answer)?;
            env.convert_byte_array(answer)
        });
        answer.map_err(|cause| Error::new(ErrorKind::Interrupted, format!("a callback failed: {cause}")))
    }
}

#[inline]
pub(crate) fn serve<'local>(
    mut env: EnvUnowned<'local>,
    class: &JClass<'local>,
    caller: &JObject<'local>,
    handle: jlong,
    request: &JByteArray<'local>,
    length: jint,
    work: impl FnOnce(&Call<'_, '_>, Handle, Reader<'_>) -> Result<Vec<u8>>,
) -> jbyteArray {
    let served = env.with_env(|env| -> jni::errors::Result<jbyteArray> {
        // Copied, since the work may wait, and a pinned array would hold up the collector.
        let mut bytes = vec![0_i8; usize::try_from(length).unwrap_or(0)];
        request.get_region(env, 0, &mut bytes)?;
        warnings::collect();
        let handle = Handle(std::ptr::with_exposed_provenance_mut(handle as usize));
        let outcome = catch_panic(|| {
            work(&Call { env: RefCell::new(env), class, caller }, handle, Reader(bytemuck::cast_slice(&bytes)))
        });
        log_warnings(env, class)?;
        match outcome {
            Ok(reply) if reply.is_empty() => Ok(std::ptr::null_mut()),
            Ok(reply) => Ok(env.byte_array_from_slice(&reply)?.into_raw()),
            Err(error) => throw(env, class, &error).map(|()| std::ptr::null_mut()),
        }
    });
    served.resolve::<jni::errors::ThrowRuntimeExAndDefault>()
}

#[inline]
fn log_warnings(env: &mut Env<'_>, class: &JClass<'_>) -> jni::errors::Result<()> {
    warnings::take().into_iter().try_for_each(|warning| {
        env.with_local_frame(2, |env| {
            let warning = env.new_string(warning)?;
            env.call_static_method(
                class,
                jni_str!("warn"),
                jni_sig!("(Ljava/lang/String;)V"),
                &[JValue::Object(&warning)],
            )
            .map(drop)
        })
    })
}

/// Java makes the exception, so that it is of the class loader that made the call.
fn throw(env: &mut Env<'_>, class: &JClass<'_>, error: &Error) -> jni::errors::Result<()> {
    let message = env.new_string(error.to_string())?;
    let arguments = [JValue::Int(error.kind() as jint), JValue::Object(&message)];
    let signature = jni_sig!("(ILjava/lang/String;)Ljava/lang/Throwable;");
    let exception = env.call_static_method(class, jni_str!("exception"), signature, &arguments)?.l()?;
    let exception = env.cast_local::<JThrowable<'_>>(exception)?;
    env.throw(exception)
}
